#!/usr/bin/env bash
# A real logs backend, for the queries in the docs.
set -euo pipefail
[ -x .tools/bin/victoria-logs ] && exit 0
GOBIN="$PWD/.tools/bin" CGO_ENABLED=0 go install github.com/VictoriaMetrics/VictoriaLogs/app/victoria-logs@v1.52.2
