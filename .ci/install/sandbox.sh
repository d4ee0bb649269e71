#!/usr/bin/env bash
# What Claude Code's sandbox needs on Linux.
set -euo pipefail
command -v bwrap >/dev/null && command -v socat >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap socat
