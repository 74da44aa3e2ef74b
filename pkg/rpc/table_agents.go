package rpc

func agentsGrants() []grant { return nil }
