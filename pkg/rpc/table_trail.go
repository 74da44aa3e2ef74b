package rpc

func trailGrants() []grant { return nil }
