#!/usr/bin/env bash
# Unpacks promtool from Debian's package, without root. conda-forge's Prometheus lacks it.
set -euo pipefail
target=${XDG_CACHE_HOME:-$HOME/.cache}/sluice/promtool
[[ -x $target ]] && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$(dirname "$target")"
cd "$work"
apt=(apt-get --quiet=2 -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
# Newer releases give it a package of its own.
"${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus
dpkg-deb --extract ./*.deb .
mv usr/bin/promtool "$target"
