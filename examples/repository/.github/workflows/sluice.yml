name: Gateway policy

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 2, persist-credentials: false }
      - uses: OWNER/sluice@v0.3.0
        with: { path: ., tests: tests/ }
