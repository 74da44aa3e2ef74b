package rpc

import (
	"regexp"
)

var statusPrefix = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// Message is an error's text for people, without gRPC's framing.
func Message(err error) string { return statusPrefix.ReplaceAllString(err.Error(), "") }
