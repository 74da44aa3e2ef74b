package rpc

func hostGrants() []grant { return nil }
