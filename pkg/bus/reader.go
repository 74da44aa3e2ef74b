package bus

// ReaderUser is the NATS user that can read the audit stream and nothing else.
const ReaderUser = "auditor"

// Reader is what the NATS CLI needs to connect as ReaderUser.
type Reader struct {
	URL      string
	Password string
}

// ReaderPermissions lists the subjects that ReaderUser may publish and subscribe to.
func ReaderPermissions() (publish, subscribe []string) {
	publish = []string{"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.ACK." + AuditStream + ".>", "$JS.FC." + AuditStream + ".>"}
	for _, api := range []string{"STREAM.INFO", "STREAM.MSG.GET", "DIRECT.GET", "CONSUMER.CREATE"} {
		publish = append(publish, "$JS.API."+api+"."+AuditStream)
	}
	for _, api := range []string{"DIRECT.GET", "CONSUMER.CREATE", "CONSUMER.INFO", "CONSUMER.DELETE", "CONSUMER.MSG.NEXT"} {
		publish = append(publish, "$JS.API."+api+"."+AuditStream+".>")
	}
	return publish, []string{"_INBOX.>", AuditSubject(">")}
}
