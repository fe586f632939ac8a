#!/usr/bin/env bash
# Builds every file of a release into build/release. Two builds of one commit are identical.
# REPOSITORY is where the image will be pushed, such as ghcr.io/example/sluice. Needs crane, helm and GNU tar.
set -euo pipefail
repository=${1:?usage: npm run release -- REPOSITORY}
# It has Node at /nodejs/bin/node, and no shell.
base=${SLUICE_BASE_IMAGE:-gcr.io/distroless/nodejs24-debian13:nonroot@sha256:088a01637f22908632ba09018be2e0b516f2fa6f7869c191d29491139db43c78}

cd "$(dirname "$0")/../.."
version=$(node --print 'require("./package.json").version')
out=$PWD/build/release
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$work"' EXIT
npm run --silent build
rm -rf "$out"
mkdir -p "$out" "$work"/{layer/app,schemas}

# Without the times, owners, modes and order that the files have on this machine.
archive() { tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --format=gnu "$@"; }

# crane assembles an image only in a registry, so one runs on loopback for the time of the build.
crane registry serve --address 127.0.0.1:0 2>"$work/registry.log" &
until port=$(grep -oPm1 'serving on port \K\d+' "$work/registry.log"); do kill -0 $! && sleep 0.1 || exit; done
scratch=127.0.0.1:$port/sluice
cp -r dist package.json LICENSE "$work/layer/app"
archive -C "$work/layer" app >"$work/layer.tar"
for arch in amd64 arm64; do
  single=$(crane digest --full-ref --platform "linux/$arch" "$base")
  crane mutate "$single" --append "$work/layer.tar" --tag "$scratch:$arch" \
    --workdir /app --user 65532:65532 --entrypoint /nodejs/bin/node,/app/dist/sluice.js --cmd run \
    --annotation "org.opencontainers.image.version=$version" --annotation "org.opencontainers.image.base.name=$base"
done
crane index append --tag "$scratch:all" --manifest "$scratch:amd64" --manifest "$scratch:arm64"
digest=$(crane digest "$scratch:all")
crane pull --format oci "$scratch:all" "$work/image"
archive -C "$work/image" . >"$out/sluice-image.tar"

# The chart names that very image.
cp -r infra/chart "$work/sluice"
sed -i "s|^  repository: .*|  repository: $repository|; s|^  tag: .*|  tag: $version@$digest|" "$work/sluice/values.yaml"
archive -C "$work" sluice | gzip -n >"$out/sluice-chart.tgz"
{
  printf 'apiVersion: v1\nkind: Namespace\nmetadata: { name: kuadrant-system }\n'
  helm template sluice "$work/sluice" --namespace kuadrant-system
} >"$out/install.yaml"

archive --transform 's|^|sluice-lambda/|' serverless.yml infra/lambda build/lambda LICENSE | gzip -n >"$out/sluice-lambda.tgz"
npx tsx scripts/release/schemas.ts "$work/schemas"
archive -C "$work" schemas | gzip -n >"$out/sluice-schemas.tgz"
cp dist/sbom.cdx.json "$out/sluice.cdx.json"
cp build/lambda/sbom.cdx.json "$out/sluice-lambda.cdx.json"
# npm keeps the modes that it finds.
cp README.md "$work/layer/app"
chmod -R u=rwX,go=rX "$work/layer/app"
npm pack --silent --ignore-scripts --pack-destination "$out" "$work/layer/app"
(cd "$out" && LC_ALL=C && sha256sum -- * >"$work/sums" && mv "$work/sums" SHA256SUMS)
echo "$out holds the release of $repository:$version@$digest"
