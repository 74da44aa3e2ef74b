package rpc

func peopleGrants() []grant { return nil }
