module github.com/parley-agents/parley/scripts/e2e

go 1.26.0

require github.com/parley-agents/parley v0.0.0

replace github.com/parley-agents/parley => ../..

tool github.com/nats-io/nats-server/v2
