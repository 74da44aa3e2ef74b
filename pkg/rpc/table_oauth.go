package rpc

func oauthGrants() []grant { return nil }
