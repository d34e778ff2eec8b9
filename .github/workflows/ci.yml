name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # one check installs from this clone, which must not be shallow
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Fetch the test pictures, which may not be redistributed (see CONTRIBUTING.md)
        env:
          TEST_DATA_URL: ${{ secrets.TEST_DATA_URL }}
        run: |
          : "${TEST_DATA_URL:?set this secret to the address of a .tar.gz that holds data/ and released/}"
          mkdir -p ../shared
          curl --fail --silent --show-error --location --output /tmp/shared.tar.gz "$TEST_DATA_URL"
          tar --extract --file /tmp/shared.tar.gz --directory ../shared
      - name: Run every check
        run: |
          git config --global --add safe.directory '*'
          .ci/run
