package config

import (
	"cmp"
	"fmt"
	"time"
	_ "time/tzdata" // a container image may have no zone files

	"github.com/robfig/cron/v3"
)

// Parse returns the job's times. With no timezone they are in UTC, so that
// every replica agrees on them.
func (j ScheduleJob) Parse() (*cron.SpecSchedule, error) {
	zone, err := time.LoadLocation(cmp.Or(j.Timezone, "UTC"))
	if err != nil {
		return nil, fmt.Errorf("timezone %q is not a name such as Europe/Berlin", j.Timezone)
	}
	parsed, err := cron.ParseStandard("TZ=UTC " + j.Cron)
	if err != nil {
		return nil, fmt.Errorf("cron %q: %w", j.Cron, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("cron %q: write fixed times, such as \"*/5 * * * *\"", j.Cron)
	}
	spec.Location = zone
	return spec, nil
}
