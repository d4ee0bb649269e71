#!/usr/bin/env bash
# actionlint, with ShellCheck for the scripts in a workflow.
set -euo pipefail
prefix="$PWD/.tools/actionlint"
[ -x "$prefix/bin/actionlint" ] || micromamba create -y -q -p "$prefix" -c conda-forge actionlint=1.7.12 shellcheck=0.11.0
mkdir -p .tools/bin
ln -sf ../actionlint/bin/actionlint ../actionlint/bin/shellcheck .tools/bin/
