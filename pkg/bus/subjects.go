package bus

import "fmt"

// Every subject and stream that services share is named here.
const (
	// AuditStream holds audit records, on AuditSubject.
	AuditStream = "AUDIT"
	// ToolsChanged carries tool.v1.Changed.
	ToolsChanged = "parley.tools.changed"
	// VaultChanged carries vault.v1.Changed.
	VaultChanged = "parley.vault.changed"
	// ApprovalRequested and ApprovalDecided carry registry.v1.ApprovalEvent.
	ApprovalRequested = "parley.approval.requested"
	ApprovalDecided   = "parley.approval.decided"
	// ConsentChanged says that a request to sign in was made or decided. It is empty.
	ConsentChanged = "parley.consent.changed"
	// ConsentRequested carries the id and the end of a new auth.v1.Consent.
	ConsentRequested = "parley.consent.requested"
	// ThreadInterrupted carries thread.v1.Interrupt.
	ThreadInterrupted = "parley.turn.interrupted"
	// CallsTable holds registry.v1.Record. The gate writes it; the runtime wakes turns from it.
	CallsTable = "calls"
	// InboxPrefix starts the subjects on which a service hears its answers.
	InboxPrefix = "_R."
)

// ThreadPartitions is how many streams threads are spread over. It is part of
// the stored format.
const ThreadPartitions = 16

// AuditSubject is where a service publishes its audit records.
func AuditSubject(service string) string { return "parley.audit." + service }

// PresenceSubject carries system.v1.Presence from a service's replicas.
func PresenceSubject(service string) string { return "parley.presence." + service }

// RollCallSubject asks a service's replicas for their presence.
func RollCallSubject(service string) string { return "parley.rollcall." + service }

// GateSubject reaches a gate about one attempt at a call: verb is "running" or "stop".
func GateSubject(flight, verb string) string { return "parley.gate." + flight + "." + verb }

// ThreadStream names the stream of one partition.
func ThreadStream(partition int) string { return fmt.Sprintf("THREADS_%02d", partition) }

// ThreadSubject is a thread's inbox ("in") or log ("log").
func ThreadSubject(partition int, key, leaf string) string {
	return fmt.Sprintf("parley.thread.%x.%s.%s", partition, key, leaf)
}

// TurnSubject carries a copy of each stored log entry ("log"), and the events
// that are never stored ("live").
func TurnSubject(partition int, key, leaf string) string {
	return fmt.Sprintf("parley.turn.%x.%s.%s", partition, key, leaf)
}

// TableStream names the stream behind a table.
func TableStream(table string) string { return "KV_" + table }

// TableSubject is where a table keeps one key.
func TableSubject(table, key string) string { return "$KV." + table + "." + key }

// TableChangedSubject carries the headers of each write to a key.
func TableChangedSubject(table, key string) string { return "parley.changed." + table + "." + key }

// BlobStream names the stream of one service's large values.
func BlobStream(service string) string { return "BLOBS_" + service }

// BlobSubject holds parts of those values; rest is a digest and a part's number.
func BlobSubject(service, rest string) string { return "parley.blob." + service + "." + rest }
