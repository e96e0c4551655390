name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # .ci/run wants Debian. Its tests mount, change user and run bubblewrap.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: git config --global --add safe.directory "$PWD"
      - name: Fetch winget's published schemas
        run: |
          export WINGET_SCHEMAS=$RUNNER_TEMP/winget
          sed -n 's/^# yaml-language-server: .schema=//p' winget/*.yaml |
            xargs curl --fail --location --create-dirs --output-dir "$WINGET_SCHEMAS" --remote-name-all
          echo "WINGET_SCHEMAS=$WINGET_SCHEMAS" >>"$GITHUB_ENV"
      - run: .ci/run
      - &readme
        name: Run the README's examples
        if: ${{ !cancelled() }}
        timeout-minutes: 5
        run: python3 packaging/readme.py target/debug

  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --requirement tests/requirements.txt
      - run: brew install asciinema bash elvish ffmpeg fish fzf go htop librsvg nushell xonsh
      - name: Tell the tests where the shells and the browser are
        run: |
          mkdir "$RUNNER_TEMP/bin"
          printf '#!/bin/sh\nexec "%s" "$@"\n' \
            "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" >"$RUNNER_TEMP/bin/chromium"
          chmod +x "$RUNNER_TEMP/bin/chromium"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
          {
            echo "SHELL_USE_TEST_NEWER_SHELLS=$(brew --prefix)/bin"
            echo "SHELL_USE_TEST_OLDER_BASH=/bin"
            echo "SHELL_USE_TEST_MCP_PYTHON=$(command -v python)"
            echo "SHELL_USE_TEST_TEXTUAL_PYTHON=$(command -v python)"
          } >>"$GITHUB_ENV"
      - run: cargo test --locked --no-fail-fast
      - *readme

  # The runner comes with powershell, pwsh and cmd, and its Git with sh and vim.
  windows:
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # This also provides the name python3, which the README uses.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: cargo test --locked --no-fail-fast
      - *readme

  package:
    name: install the crate, with the oldest Rust
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup default "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
      # This builds each crate from its package, against the packages of the others.
      - run: cargo package --locked
      - run: cargo install --locked --path .
      - run: shell-use test packaging/smoke.su
