// Package manual tests the README and the docs against the product: their
// examples, commands and links. It also writes the command reference:
//
//	go test ./scripts/manual -update
package manual
