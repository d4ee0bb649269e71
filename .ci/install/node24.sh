#!/usr/bin/env bash
# The image's major version of Node.js. It is linked as node24, so that everything else keeps the machine's own.
set -euo pipefail
prefix="$PWD/.tools/node24"
[ -x "$prefix/bin/node" ] || micromamba create -y -q -p "$prefix" -c conda-forge nodejs=24.16.0
mkdir -p .tools/bin
ln -sf ../node24/bin/node .tools/bin/node24
