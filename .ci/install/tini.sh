#!/usr/bin/env bash
# The images' process 1.
set -euo pipefail
command -v tini >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends tini
