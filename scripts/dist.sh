#!/usr/bin/env bash
# Writes an archive for each OS/ARCH argument, and their checksums, to dist/.
# The version is the one that Go stamps: the commit's tag, or else its time and hash.
set -euo pipefail
cd "$(dirname "$0")/.."
# COPYFILE_DISABLE keeps macOS's tar from adding ._ files.
export CGO_ENABLED=0 GOWORK=off COPYFILE_DISABLE=1
umask 022

# copy_licences FROM TO fails if FROM has none.
copy_licences() {
  mkdir -p "$2"
  find -H "$1" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec install -m 644 {} "$2" \;
  if [[ -z $(ls "$2") ]]; then
    echo "$1 has no licence file" >&2
    return 1
  fi
}

# Everything that is in the binary: Go's library, the modules, and htmx.
gather_licences() {
  # Every distribution of Go has this copy of its licence; some move the top one.
  copy_licences "$(go env GOROOT)/src/vendor/golang.org/x/net" "$1/go"
  copy_licences services/dashboard/ui/assets "$1/htmx"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' . | sort -u | while read -r module dir; do
    copy_licences "$dir" "$1/$module"
  done
}

archive() {
  local -x GOOS=${1%/*} GOARCH=${1#*/}
  local name version
  go build -buildvcs=true -trimpath -ldflags=-s -o "$work/parley" .
  version=$(go version -m "$work/parley" | awk '$1 == "mod" { print $3 }')
  if [[ $version != v* ]]; then
    echo "Go found no version; run this in a git clone" >&2
    return 1
  fi
  name=parley_${version#v}_${GOOS}_$GOARCH
  mkdir "$work/$name"
  mv "$work/parley" "$work/$name"
  cp -R ./*.md docs "$work/$name"
  gather_licences "$work/$name/licenses"
  tar -czf "dist/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$work" "$name"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist
for platform in "$@"; do
  archive "$platform"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS
