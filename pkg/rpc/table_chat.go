package rpc

func chatGrants() []grant { return nil }
