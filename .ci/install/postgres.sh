#!/usr/bin/env bash
# The gateway's tests each start a PostgreSQL server of their own, in a temporary directory.
set -euo pipefail
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
fi
# Debian keeps the server's programs off PATH.
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
mkdir -p .tools/bin
ln -sf "$programs/initdb" "$programs/postgres" .tools/bin/
