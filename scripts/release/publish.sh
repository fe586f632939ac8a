#!/usr/bin/env bash
# Pushes the image and the chart of build/release, and signs both and the checksums. Needs crane, helm and cosign.
# The other arguments go to cosign. Without any, it signs with the identity of the CI job.
set -euo pipefail
repository=${1:?usage: publish.sh REPOSITORY [COSIGN_FLAG...]}
shift

cd "$(dirname "$0")/../../build/release"
sha256sum --check --quiet SHA256SUMS
version=$(helm show chart sluice-chart.tgz | awk '/^version:/ { print $2 }')
helm show values sluice-chart.tgz | grep -Fx "  repository: $repository" >/dev/null ||
  { echo "error: this release was built for another repository" >&2; exit 1; }
layout=$(mktemp -d)
trap 'rm -rf "$layout"' EXIT
tar --extract --file sluice-image.tar -C "$layout"

crane push "$layout" "$repository:$version"
# A registry on loopback has no TLS.
[[ $repository =~ ^(localhost|127\.0\.0\.1): ]] && plain=true || plain=false
helm push sluice-chart.tgz "oci://$repository/charts" --plain-http=$plain
for pushed in "$repository" "$repository/charts/sluice"; do
  cosign sign --yes "$@" "$pushed@$(crane digest "$pushed:$version")"
done
cosign sign-blob --yes "$@" --bundle SHA256SUMS.sigstore.json SHA256SUMS
