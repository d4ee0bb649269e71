#!/usr/bin/env bash
# The recipes in docs/guides/checks.md are run as they are written, and the cheapest command hook is curl.
set -euo pipefail
command -v python3 >/dev/null && command -v curl >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3 curl
