#!/usr/bin/env bash
# An OpenTelemetry Collector with the components that the tests use, made by the Collector's own builder.
set -euo pipefail
version=0.165.0
tools="$PWD/.tools"
"$tools/bin/otelcol" components 2>/dev/null | grep -c "name: transform" >/dev/null && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
core=go.opentelemetry.io/collector
contrib=github.com/open-telemetry/opentelemetry-collector-contrib
cat >"$work/manifest.yaml" <<MANIFEST
dist: { name: otelcol, version: $version, output_path: $work/build }
receivers:
  - gomod: $core/receiver/otlpreceiver v$version
exporters:
  - gomod: $core/exporter/otlpexporter v$version
  - gomod: $core/exporter/otlphttpexporter v$version
processors:
  - gomod: $core/processor/batchprocessor v$version
  - gomod: $core/processor/memorylimiterprocessor v$version
  - gomod: $contrib/processor/filterprocessor v$version
  - gomod: $contrib/processor/transformprocessor v$version
extensions:
  - gomod: $contrib/extension/storage/filestorage v$version
MANIFEST

(cd "$work" && CGO_ENABLED=0 go run "$core/cmd/builder@v$version" --config manifest.yaml)
install -D "$work/build/otelcol" "$tools/bin/otelcol"
