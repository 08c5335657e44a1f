# Builds and tries the portable packages. For a tag, it attaches them to a draft release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update -q && apt-get install -q -y git make ca-certificates bzip2 curl
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: make dist
      - name: Cross-build for Windows
        if: runner.arch == 'X64'
        run: make dist-windows
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ runner.arch }}
          path: dist
      - name: Keep Debian's sources for macOS
        if: runner.arch == 'X64'
        run: tar -czf sources.tar.gz -C build/dist sources
      - uses: actions/upload-artifact@v4
        if: runner.arch == 'X64'
        with:
          name: sources
          path: sources.tar.gz

  macos:
    needs: linux
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/download-artifact@v4
        with:
          name: sources
      - run: mkdir -p build/dist && tar -xzf sources.tar.gz -C build/dist && make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-macos
          path: dist

  try:
    needs: [linux, macos]
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-22.04, archive: linux-x86_64.tar.gz}
          - {runner: ubuntu-22.04-arm, archive: linux-aarch64.tar.gz}
          - {runner: macos-latest, archive: darwin-arm64.tar.gz}
          - {runner: windows-latest, archive: windows-x86_64.zip, flags: --png}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: The archive
        run: |
          python -c 'import shutil, sys; shutil.unpack_archive(sys.argv[1], "unpacked")' dist/*-${{ matrix.archive }}
          python tools/release/smoke.py ${{ matrix.flags }} "$PWD"/unpacked/*/bin/eligo*
      - name: The wheel
        run: |
          pip install --no-index --find-links dist eligo
          python tools/release/smoke.py ${{ matrix.flags }} eligo
          python -c 'import eligo; print(eligo.load("minilm").info)'

  publish:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
