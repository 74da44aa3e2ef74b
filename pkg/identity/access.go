package identity

import (
	"slices"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/rpc"
)

// This file says what each service may do in NATS. Each has an account of its
// own, in which it keeps its tables and streams. It reaches nothing in another's
// but what is listed here.

// Inspector is the NATS user that can read the audit trail, the threads and the
// call records, and change nothing.
const Inspector = "inspector"

// event is a subject that is not stored.
type event struct {
	subject  string
	from, to []string
}

// events must not go both ways between two services, which NATS takes for a loop.
func events(all []string) []event {
	only := func(names ...string) []string { return names }
	table := []event{
		{bus.ToolsChanged, only(rpc.Registry, rpc.MCPHost, rpc.Outbound, rpc.Runtime), only(rpc.Registry, rpc.Dashboard)},
		{bus.VaultChanged, only(rpc.Vault), all},
		{bus.ApprovalRequested, only(rpc.Registry), only(rpc.Registry, rpc.Runtime, rpc.Dashboard, Inspector)},
		{bus.ApprovalDecided, only(rpc.Registry), only(rpc.Registry, rpc.Runtime, rpc.Dashboard, Inspector)},
		{bus.ConsentChanged, only(rpc.Auth), only(rpc.Dashboard)},
		{bus.ConsentRequested, only(rpc.Auth), only(rpc.Registry)},
		{"parley.turn.>", only(rpc.Runtime), only(rpc.Runtime, Inspector)},
		{"parley.gate.>", only(rpc.Registry), only(rpc.Registry)},
		{"parley.door.>", only(rpc.Gateway), only(rpc.Gateway)},
		{bus.AuditSubject(">"), nil, only(rpc.Audit)},
		{bus.ReaderConsumers + ">", nil, only(rpc.Audit)},
		{"parley.thread.>", only(rpc.Runtime), nil},
	}
	for _, service := range all {
		table = append(table,
			// NATS passes nothing on that came from another account, so the readers hear each writer.
			event{bus.AuditSubject(service), only(service), only(bus.ReaderUser, Inspector)},
			event{bus.PresenceSubject(service), only(service), all},
			event{bus.RollCallSubject(service), all, only(service)})
	}
	return table
}

// loans lists the tables that a service other than their owner reads.
func loans(all []string) []bus.Loan {
	return []bus.Loan{
		{Table: "config", From: rpc.Config, To: all},
		{Table: config.KeysTable, From: rpc.Config, To: []string{rpc.Runtime}},
		{Table: bus.CallsTable, From: rpc.Registry, To: []string{rpc.Runtime}, Consumer: bus.WakeConsumer()},
	}
}

// accounts turns the two lists into NATS's terms.
func accounts(services []string) bus.Accounts {
	services = slices.Compact(slices.Sorted(slices.Values(slices.Concat(services, named()))))
	a := bus.Accounts{natsName: {Users: [1]bus.User{{Name: natsName}}}} // for the server's health check
	for _, service := range services {
		a[service] = ownAccount(service)
	}
	addReaders(a)
	for _, service := range services {
		a.Open(service, rpc.Audit, bus.Request{Subject: bus.AuditSubject(service), Reaches: bus.AuditSubject(service)})
	}
	for _, loan := range loans(services) {
		a.Lend(loan)
	}
	for _, e := range events(services) {
		e.addTo(a)
	}
	return a
}

// named is the services that the lists name, which need accounts whether or not they run.
func named() (services []string) {
	for _, e := range events(nil) {
		services = slices.Concat(services, e.from, e.to)
	}
	return slices.DeleteFunc(services, func(name string) bool { return name == Inspector })
}

func ownAccount(service string) *bus.Account {
	const answersAcrossAccounts = "_R_.>"
	own := &bus.Account{JetStream: true, Users: [1]bus.User{{Name: service}}}
	tables, inboxes := bus.TableSubject("*", ">"), bus.InboxPrefix+service+".>"
	own.MayPublish("$JS.>", tables, bus.BlobSubject(service, ">"), inboxes, answersAcrossAccounts)
	own.MaySubscribe(tables, bus.TableChangedSubject("*", ">"), inboxes)
	return own
}

func addReaders(a bus.Accounts) {
	a.AddReader(bus.User{Name: bus.ReaderUser}, rpc.Audit)
	a.AddReader(bus.User{Name: Inspector}, rpc.Audit)
	a.Show(rpc.Registry, Inspector, bus.TableStream(bus.CallsTable))
	for p := range bus.ThreadPartitions {
		a.Show(rpc.Runtime, Inspector, bus.ThreadStream(p))
	}
}

func (e event) addTo(a bus.Accounts) {
	for _, to := range e.to {
		a[to].MaySubscribe(e.subject)
	}
	for _, from := range e.from {
		a[from].MayPublish(e.subject)
		for _, to := range e.to {
			a.Share(from, to, e.subject)
		}
	}
}
