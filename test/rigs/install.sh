#!/usr/bin/env bash
# Installs what the deployment tests run on: Helm, kustomize, moto, Prometheus, Deno, actionlint and Node 24 from conda-forge, then
# fauxqs and Lambda's own runtime client from npm. Needs micromamba, mamba or conda, and cmake, make and a C++ compiler.
set -euo pipefail
manifest=$(cd "$(dirname "$0")" && pwd)/package.json
rigs=${XDG_CACHE_HOME:-$HOME/.cache}/sluice/rigs
wanted=$(cat "$0" "$manifest" | cksum)
[[ $wanted == "$(cat "$rigs/installed" 2>/dev/null)" ]] && exit

installer=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo "error: install micromamba (https://mamba.readthedocs.io) first" >&2; exit 1; }
rm -rf "$rigs"
mkdir -p "$(dirname "$rigs")"
"$installer" create --yes --quiet --prefix "$rigs" --override-channels --channel conda-forge nodejs=24 kubernetes-helm=4 kustomize moto=5.1 prometheus deno actionlint

cd "$rigs"
cp "$manifest" .
PATH=$rigs/bin:$PATH npm_config_nodedir=$rigs CPLUS_INCLUDE_PATH=$rigs/include npm install --no-audit --no-fund
echo "$wanted" >installed
