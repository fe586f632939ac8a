name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write
  # cosign signs with this job's identity.
  id-token: write

defaults:
  run:
    # A login shell has the programs from conda-forge on its path.
    shell: bash -leo pipefail {0}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: nodejs=24 crane=0.21 cosign=3 kubernetes-helm=4
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: .ci/run
      - name: Build and publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          repository=ghcr.io/${GITHUB_REPOSITORY,,}
          npm run release -- "$repository"
          # crane, helm and cosign all read this login.
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/release/publish.sh "$repository"
          awk -v title="## ${GITHUB_REF_NAME#v}" '/^## / { shown = $0 == title; next } shown' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          gh release create "$GITHUB_REF_NAME" build/release/* --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
