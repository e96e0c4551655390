#!/bin/sh
# Gives the prompt in a file to the LLM CLI that $LLM names, such as LLM='claude -p'.
set -eu
prompt=$(cat "$SHELL_USE_SCRIPT_DIR/$1")
if [ -z "${LLM-}" ]; then
    exec sh "$(dirname "$0")/stand-in.sh" "$prompt"
fi
# shellcheck disable=SC2086 # $LLM is a program with its options.
exec $LLM "$prompt"
