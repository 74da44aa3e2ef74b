package auditlog

import (
	"fmt"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// Findings words a verification for a person, a line for each thing found.
func Findings(report *auditv1.VerifyResponse) (lines []string) {
	for _, problem := range report.GetProblems() {
		lines = append(lines, place(problem)+problem.GetCause())
	}
	if len(lines) == 0 {
		lines = append(lines, fmt.Sprintf("The audit trail is intact: %d records in %d messages, signed up to sequence %d.",
			report.GetRecords(), report.GetMessages(), report.GetHead().GetSequence()))
	}
	if report.GetExpired() > 0 {
		lines = append(lines, fmt.Sprintf("Retention has released the messages up to sequence %d.", report.GetExpired()))
	}
	return lines
}

func place(p *auditv1.Problem) string {
	switch p.GetLast() {
	case 0:
		return ""
	case p.GetFirst():
		return fmt.Sprintf("sequence %d: ", p.GetFirst())
	}
	return fmt.Sprintf("sequences %d to %d: ", p.GetFirst(), p.GetLast())
}
