package trail

import (
	"path"
	"strings"

	"github.com/parley-agents/parley/services/dashboard/ui"
)

// Target is what a list shows of a record's target. A configuration file goes
// by the end of its path, since the start is the same for all and fills the row.
func Target(action, target string) string {
	if folder, file := path.Split(target); strings.HasPrefix(action, "config.") && strings.Count(folder, "/") > 2 {
		target = path.Join("…", path.Base(folder), file)
	}
	return ui.Shorten(target, 80)
}
