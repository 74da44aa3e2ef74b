package bus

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

// AddReader adds an account, named as its user, that reads the audit stream in owner's.
func (a Accounts) AddReader(user User, owner string) {
	a[user.Name] = &Account{Users: [1]User{user}}
	a[user.Name].MaySubscribe("_INBOX.>")
	a.Share(owner, user.Name, AuditSubject(">"))
	a.Show(owner, user.Name, AuditStream)
	a.Open(user.Name, owner,
		apiRequest(ownAPI, "INFO"),
		apiRequest(ownAPI, "STREAM.NAMES"), // how a client finds a subject's stream
		Request{Subject: ownAPI + "CONSUMER.CREATE." + AuditStream + ".>", Reaches: ReaderConsumers + ">"},
		apiRequest(ownAPI, "CONSUMER.DELETE."+AuditStream+".*"))
	a.Open(user.Name, owner, pulls(ownAPI, AuditStream, "*")...)
}

// Show lets an account that has no streams of its own read one of owner's.
func (a Accounts) Show(owner, reader, stream string) { a.Open(reader, owner, reads(ownAPI, stream)...) }

// Lend lets a loan's borrowers read and follow its table.
func (a Accounts) Lend(loan Loan) {
	for _, borrower := range loan.To {
		if borrower == loan.From {
			continue
		}
		a.Share(loan.From, borrower, TableChangedSubject(loan.Table, ">"))
		for _, stream := range loan.Streams() {
			a.Open(borrower, loan.From, reads(BorrowedAPI, stream)...)
		}
		if name := loan.Consumer.Durable; name != "" {
			a.Open(borrower, loan.From, pulls(BorrowedAPI, TableStream(loan.Table), name)...)
		}
	}
}

func reads(api, stream string) []Request {
	return []Request{
		apiRequest(api, "STREAM.INFO."+stream),
		apiRequest(api, "STREAM.MSG.GET."+stream),
		apiRequest(api, "DIRECT.GET."+stream+".>"),
		many(apiRequest(api, "DIRECT.GET."+stream)),
	}
}

func pulls(api, stream, consumer string) []Request {
	acks := "$JS.ACK." + stream + "." + consumer + ".>"
	return []Request{
		apiRequest(api, "CONSUMER.INFO."+stream+"."+consumer),
		many(apiRequest(api, "CONSUMER.MSG.NEXT."+stream+"."+consumer)),
		{Subject: acks, Reaches: acks},
	}
}

func apiRequest(api, name string) Request {
	return Request{Subject: api + name, Reaches: ownAPI + name}
}

func many(r Request) Request {
	r.Many = true
	return r
}
