#!/usr/bin/env bash
# Jaeger in one process, with its API. Its Go module leaves out the UI.
set -euo pipefail
tools="$PWD/.tools"
[ -x "$tools/bin/jaeger" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
program=github.com/jaegertracing/jaeger/cmd/all-in-one

# `go install` refuses a module that has a `replace`, so it is built as another module's tool.
cd "$work"
go mod init jaeger
go get -tool "$program@v1.75.0"
CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o jaeger "$program"
install -D jaeger "$tools/bin/jaeger"
