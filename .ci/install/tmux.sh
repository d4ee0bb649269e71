#!/usr/bin/env bash
# The tests of interactive Claude Code sessions type into a tmux terminal.
set -euo pipefail
command -v tmux >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends tmux
