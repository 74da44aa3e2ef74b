package bus

import (
	"fmt"
	"strings"
)

const (
	// ReaderUser is the NATS user that can read the audit stream and nothing else.
	ReaderUser = "auditor"
	// ReaderConsumers is where ReaderUser's requests for a consumer arrive, before
	// the consumer's name. The audit service vets them, because a push consumer
	// would publish to any subject that the request names.
	ReaderConsumers = "parley.reader.consumer."
)

// Reader is what the NATS CLI needs to connect as ReaderUser.
type Reader struct {
	URL      string
	Password string
}

const accountsTemplate = `# NATS answers a request on whatever reply subject it names, permitted or not.
# In an account of its own, the auditor's reply subjects lead nowhere else.
accounts {
  PARLEY {
    jetstream: enabled
    users: [
%[1]s    ]
    exports: [
      { stream: %[2]q, accounts: [AUDITOR] }
%[3]s    ]
  }
  AUDITOR {
    users: [{ %[4]s, permissions: { publish: [%[5]s], subscribe: ["_INBOX.>", %[2]q] } }]
    imports: [
      { stream: { account: PARLEY, subject: %[2]q } }
%[6]s    ]
  }
}
`

// Accounts is the part of a NATS configuration that says who may do what. Each
// argument is the fields that identify one user, such as `user: "vault"`.
func Accounts(services []string, reader string) string {
	var users, exports, allowed, imports []byte
	for _, service := range services {
		users = fmt.Appendf(users, "      { %s }\n", service)
	}
	for _, call := range readerCalls() {
		exports = fmt.Appendf(exports, "      { service: %q, response_type: %s, accounts: [AUDITOR] }\n", call.reaches, call.answers)
		imports = fmt.Appendf(imports, "      { service: { account: PARLEY, subject: %q }, to: %q }\n", call.reaches, call.subject)
		allowed = fmt.Appendf(allowed, "%q, ", call.subject)
	}
	return fmt.Sprintf(accountsTemplate, users, AuditSubject(">"), exports, reader, strings.TrimSuffix(string(allowed), ", "), imports)
}

// readerCall is a request that ReaderUser may make.
type readerCall struct{ subject, reaches, answers string }

func readerCalls() []readerCall {
	call := func(subject, answers string) readerCall { return readerCall{subject, subject, answers} }
	return []readerCall{
		call("$JS.API.INFO", "singleton"),
		call("$JS.API.STREAM.NAMES", "singleton"), // how a client finds a subject's stream
		call("$JS.API.STREAM.INFO."+AuditStream, "singleton"),
		call("$JS.API.STREAM.MSG.GET."+AuditStream, "singleton"),
		call("$JS.API.DIRECT.GET."+AuditStream, "stream"),
		call("$JS.API.DIRECT.GET."+AuditStream+".>", "singleton"),
		{"$JS.API.CONSUMER.CREATE." + AuditStream + ".>", ReaderConsumers + ">", "singleton"},
		call("$JS.API.CONSUMER.INFO."+AuditStream+".*", "singleton"),
		call("$JS.API.CONSUMER.DELETE."+AuditStream+".*", "singleton"),
		call("$JS.API.CONSUMER.MSG.NEXT."+AuditStream+".*", "stream"),
		call("$JS.ACK."+AuditStream+".>", "singleton"),
	}
}
