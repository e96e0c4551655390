#!/bin/sh
# Builds shell-use and runs one command through it, step by step, in a home of its own.
set -eu
cd "$(dirname "$0")/.."
cargo build --locked
PATH=${CARGO_TARGET_DIR:-$PWD/target}/debug:$PATH
SHELL_USE_HOME=$(mktemp -d)
export SHELL_USE_HOME
trap 'shell-use daemon stop --all; rm -r "$SHELL_USE_HOME"' EXIT

set -x
shell-use open
shell-use submit "echo hello"
shell-use wait command
shell-use expect text "hello"
shell-use expect exit-code 0
shell-use text
shell-use close
