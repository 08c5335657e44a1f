name: Linux
on: [push, pull_request]
permissions:
  contents: read
jobs:
  all:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update -q && apt-get install -q -y git make ca-certificates bzip2 curl
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test builds release 0.1.0 from the history
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global --add safe.directory "$PWD" && .ci/run
