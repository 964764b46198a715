#!/usr/bin/env bash
# Prints the path of Jaeger 2, after building it if the cache has none. With --cached it never builds.
set -euo pipefail

# Jaeger 2.12 is published in the Go module of Jaeger 1, and later releases are no Go modules.
version=v1.75.0
package=github.com/jaegertracing/jaeger/cmd/jaeger
folder="${XDG_CACHE_HOME:-$HOME/.cache}/kgraph/tools/jaeger-$version"
binary="$folder/jaeger"

if [ ! -x "$binary" ]; then
  [ "${1:-}" != --cached ] || exit 1
  command -v go >/dev/null || { echo "Building Jaeger needs Go 1.26 or later." >&2; exit 1; }
  echo "Building Jaeger. The first time takes about ten minutes." >&2
  mkdir -p "$folder"
  module=$(mktemp -d)
  trap 'rm -rf "$module" "$binary.$$"' EXIT
  cd "$module"
  go mod init jaeger-for-tests >&2
  go get -tool "$package@$version" >&2
  # Without optimisation it builds much sooner.
  CGO_ENABLED=0 go build -buildvcs=false -gcflags=all="-N -l" -ldflags="-s -w" -o "$binary.$$" "$package"
  mv "$binary.$$" "$binary"
fi
echo "$binary"
