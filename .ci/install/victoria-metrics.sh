#!/usr/bin/env bash
# Bookworm's VictoriaMetrics takes no OTLP. Trixie's does, and runs on bookworm once unpacked.
# Apt reads trixie with lists of its own, so the machine's packages and sources stay as they are.
set -euo pipefail
tools="$PWD/.tools"
[ -x "$tools/bin/vmalert" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$tools/bin"

mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$work/trixie.list"
trixie=(-qq -o "Dir::Etc::SourceList=$work/trixie.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
  -o "Dir::Cache=$work" -o APT::Sandbox::User=root)

apt-get "${trixie[@]}" update
(cd "$work" && apt-get "${trixie[@]}" download victoria-metrics/trixie)
dpkg-deb -x "$work"/victoria-metrics_*.deb "$work/root"
install "$work"/root/usr/bin/{victoria-metrics,vmalert} "$tools/bin/"
