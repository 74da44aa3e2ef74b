#!/usr/bin/env bash
# Builds stand-ins for the base images of deploy/ from this Linux machine's own
# programs and Go module cache, with no network. Images that are current are kept.
set -euo pipefail
umask 022

script=$(readlink -f "$0")
cd "$(dirname "$script")/../../.."
export CGO_ENABLED=0
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch" && rm -rf "$scratch"' EXIT

# image NAME KEY builds parley-standin:NAME, unless it was built with this key.
# The function NAME_image fills a root folder, and prints the Dockerfile.
image() {
  local tag=parley-standin:$1 context=$scratch/$1 label
  label=standin=$(echo "$2" | cat - "$script" | sha256sum | cut -c-16)
  if [[ -z $(docker images --quiet --filter "label=$label" "$tag") ]]; then
    mkdir -p "$context/root"
    "$1_image" "$context/root" >"$context/Dockerfile"
    docker build --quiet --label "$label" --tag "$tag" "$context"
  fi
}

# programs ROOT FILE... copies programs, and the libraries that they load.
programs() {
  local root=$1
  shift
  mkdir -p "$root/usr/bin" "$root/usr/lib"
  cp -L "$@" "$root/usr/bin"
  { ldd "$@" | grep -oP '/\S+(?= \(0x)' || true; } | sort -u | xargs -r cp -L -t "$root/usr/lib"
}

# modules ROOT makes a module proxy of the cached downloads that go.sum names.
modules() (
  GOWORK=off go mod download
  names=$(awk '{ sub("/go.mod$", "", $2); print $1 "/@v/" $2 }' go.sum | sed 's/[A-Z]/!\L&/g' | sort -u)
  cd "$(go env GOMODCACHE)/cache/download"
  for name in $names; do
    for file in "$name".{info,mod,zip}; do
      [[ ! -f $file ]] || install -D -m 644 "$file" "$1/modules/$file"
    done
  done
)

base_image() {
  # shellcheck disable=SC2046 # one path a word
  programs "$1" $(type -P sh cat chown env install ls setpriv stat)
  ln -s usr/bin "$1/bin"
  ln -s usr/lib "$1/lib"
  ln -s usr/lib "$1/lib64"
  ln -s lib "$1/usr/lib64"
  mkdir "$1/etc" "$1/root"
  echo root:x:0:0::/root:/bin/sh >"$1/etc/passwd"
  printf '%s\n' 'FROM scratch' 'COPY root /' 'ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin' 'RUN install -d -m 1777 /tmp'
}

node_image() {
  programs "$1" "$(node -p process.execPath)"
  cp -RL "$(dirname "$(readlink -f "$(type -P npx)")")/.." "$1/usr/lib/npm"
  ln -s ../lib/npm/bin/npx-cli.js "$1/usr/bin/npx"
  printf '%s\n' 'FROM parley-standin:base' 'COPY root /'
}

nats_image() {
  go build -o "$1/nats-server" github.com/nats-io/nats-server/v2
  printf '%s\n' 'FROM scratch' 'COPY root /' 'ENTRYPOINT ["/nats-server"]'
}

natscli_image() {
  programs "$1" .bin/nats
  printf '%s\n' 'FROM parley-standin:base' 'COPY root /'
}

# uv's own image is these two programs and nothing else. The tests start neither.
uv_image() {
  install -m 755 /dev/null "$1/uv"
  install -m 755 /dev/null "$1/uvx"
  printf '%s\n' 'FROM scratch' 'COPY root /'
}

# Go, with today's libraries compiled, so that later runs compile little but Parley.
compiler_image() {
  mkdir -p "$1/usr/local/go" "$1/warm"
  cp -RL "$(go env GOROOT)"/{VERSION,go.env,bin,lib,pkg,src} "$1/usr/local/go"
  install -D -m 644 /dev/null "$1/etc/ssl/certs/ca-certificates.crt"
  modules "$1"
  cp go.mod go.sum "$1/warm"
  GOWORK=off go list -deps . | grep -v -e "^$(GOWORK=off go list -m)" -e '^vendor/' >"$1/warm/packages"
  # shellcheck disable=SC2016 # the container expands it
  printf '%s\n' 'FROM parley-standin:base' 'COPY root /' 'ENV GOPATH=/go GOPROXY=file:///modules GOTOOLCHAIN=local' \
    'RUN cd /warm && CGO_ENABLED=0 go build -trimpath $(cat packages)'
}

go_image() {
  modules "$1"
  printf '%s\n' 'FROM parley-standin:compiler' 'COPY root /'
}

image base ''
image node "$(node --version)"
image uv ''
image nats "$(go list -m github.com/nats-io/nats-server/v2)"
image natscli "$(cat scripts/tools/nats/go.sum)"
image compiler "$(go version)"
image go "$(go version) $(cat go.sum)"
