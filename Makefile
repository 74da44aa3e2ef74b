# `make build` and `make test` need only Go. CONTRIBUTING.md says what the rest need.

PACKAGES := ./... ./scripts/e2e/...
TAGS := long,interop,containers,bench
FUZZTIME := 10s
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: build dist test test-race test-race-e2e test-interop test-containers test-long fuzz bench lint generate check-generated

build:
	CGO_ENABLED=0 GOWORK=off go build -o parley .

dist:
	scripts/dist.sh $(PLATFORMS)

# The end-to-end tests run a binary, whose changes Go's test cache cannot see.
test:
	go test ./...
	go test -count=1 ./scripts/e2e/...

test-race:
	go test -count=1 -race ./...

test-race-e2e:
	go test -count=1 -race -timeout 30m ./scripts/e2e/...

test-interop: scripts/e2e/node_modules .bin/nats .bin/gopls
	go test -count=1 -tags interop ./scripts/e2e/interop ./scripts/e2e/browser ./scripts/e2e/conformance/...
	go test -count=1 -tags interop -run Browser ./scripts/e2e/pages/...

test-containers: scripts/e2e/node_modules .bin/nats
	go test -count=1 -timeout 20m -tags containers ./scripts/e2e/containers

test-long:
	go test -count=1 -p 1 -timeout 60m -v -tags long ./scripts/e2e/chaos ./scripts/e2e/limits
	go test -count=1 -v -tags long -run Cluster ./scripts/e2e/scenarios

# `make test` runs each fuzz test on its seeds alone.
fuzz:
	grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' pkg services | sed 's|/[^/]*:func | |' | while read -r dir name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s ./$$dir || exit 1; \
	done

bench: scripts/e2e/node_modules
	go test -count=1 -timeout 60m -v -tags bench ./scripts/e2e/bench

lint: .bin/golangci-lint .bin/buf
	go vet -tags $(TAGS) $(PACKAGES)
	.bin/golangci-lint run $(PACKAGES)
	cd scripts/e2e/yardstick/baselines && GOWORK=off go vet ./... && GOWORK=off $(CURDIR)/.bin/golangci-lint run ./...
	.bin/buf lint
	.bin/buf format --diff --exit-code

generate: .bin/buf
	.bin/buf generate --clean
	.bin/templ generate -path services/dashboard

check-generated: .bin/buf
	out=$$(mktemp -d) && trap 'rm -rf $$out' EXIT && .bin/buf generate -o $$out && diff -r $$out/pkg/gen pkg/gen
	.bin/templ generate -check -path services/dashboard

# Each tool is pinned in a module of its own, outside go.work, so that its
# dependencies never raise the product's.
.bin/buf: scripts/tools/go.mod
	cd $(<D) && GOWORK=off go build -o $(CURDIR)/.bin/ tool && touch $(CURDIR)/$@

.bin/golangci-lint: scripts/tools/lint/go.mod
	cd $(<D) && GOWORK=off go build -o $(CURDIR)/.bin/ tool && touch $(CURDIR)/$@

.bin/gopls: scripts/tools/gopls/go.mod
	cd $(<D) && GOWORK=off go build -o $(CURDIR)/.bin/ tool && touch $(CURDIR)/$@

.bin/nats: scripts/tools/nats/go.mod
	cd $(<D) && GOWORK=off go build -o $(CURDIR)/.bin/ tool && touch $(CURDIR)/$@

scripts/e2e/node_modules: scripts/e2e/package-lock.json
	cd scripts/e2e && npm ci --no-audit --no-fund && touch node_modules
