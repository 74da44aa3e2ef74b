package rpc

func shellGrants() []grant { return nil }
