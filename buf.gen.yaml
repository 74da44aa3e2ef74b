version: v2
managed:
  enabled: true
  disable:
    - path: google
  override:
    - file_option: go_package_prefix
      value: github.com/parley-agents/parley/pkg/gen
plugins:
  - local: .bin/protoc-gen-go
    out: pkg/gen
    opt: paths=source_relative
  - local: .bin/protoc-gen-go-grpc
    out: pkg/gen
    opt: paths=source_relative
