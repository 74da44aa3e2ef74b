version: "2"
run:
  timeout: 15m
  allow-serial-runners: true
  build-tags: [long, interop, containers, bench]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Messages for people begin with names such as Parley and NATS.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Contracts are documented in their .proto files.
      - path: ^services/
        linters: [revive]
        text: exported method
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/parley-agents/parley]
