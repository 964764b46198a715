#!/usr/bin/env bash
# Makes the Python environment of the instrumented programs in the cache folder, unless it is up to date.
set -euo pipefail
cd "$(dirname "$0")"

prefix="${XDG_CACHE_HOME:-$HOME/.cache}/kgraph/tools/instrumentation"
if ! cmp -s requirements.txt "$prefix/requirements.txt"; then
  ../../.venv/bin/python -m venv --clear "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check --no-deps -r requirements.txt
  cp requirements.txt "$prefix"
fi
