#!/usr/bin/env bash
# install.sh RELEASE FOLDER: puts this machine's binary in FOLDER, if its checksum is right.
# RELEASE is the address of a release's files, or a folder that has them.
set -euo pipefail

fail() {
    echo "error: $*" >&2
    exit 1
}

fetch() {
    case $release in
    http://* | https://*)
        curl --fail --silent --show-error --location --proto-redir =https --retry 3 --globoff \
            --output "$scratch/$1" "$release/$1"
        ;;
    *) cp -- "$release/$1" "$scratch/$1" ;;
    esac || fail "cannot get $1 from $release"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

[[ $# == 2 ]] || fail "usage: install.sh RELEASE FOLDER"
release=${1%/} folder=$2

# On Windows for Arm, bash may itself be emulated, so a runner knows better than uname.
case ${RUNNER_ARCH:-$(uname -m)} in
X64 | x86_64) processor=x86_64 ;;
ARM64 | arm64 | aarch64) processor=aarch64 ;;
*) fail "there is no archive for the processor ${RUNNER_ARCH:-$(uname -m)}" ;;
esac
case $(uname -s) in
Linux) target=$processor-unknown-linux-gnu ending=.tar.gz binary=shell-use ;;
Darwin) target=$processor-apple-darwin ending=.tar.gz binary=shell-use ;;
MINGW* | MSYS*) target=$processor-pc-windows-msvc ending=.zip binary=shell-use.exe ;;
*) fail "there is no archive for $(uname -s)" ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
fetch SHA256SUMS
line=$(grep -E -m 1 "^[0-9a-f]{64}  shell-use-[0-9A-Za-z.+-]+-$target$ending\$" "$scratch/SHA256SUMS") ||
    fail "SHA256SUMS of $release lists no archive for $target"
expected=${line%% *} archive=${line##* }
fetch "$archive"
actual=$(sha256 <"$scratch/$archive")
[[ $actual == "$expected" ]] || fail "$archive has the checksum $actual, but should have $expected"

if [[ $ending == .zip ]]; then
    unzip -q "$scratch/$archive" -d "$scratch"
else
    tar -xzf "$scratch/$archive" -C "$scratch"
fi
mkdir -p -- "$folder"
# Unlike cp, this can replace a binary whose daemon is running.
mv -f -- "$scratch/${archive%"$ending"}/$binary" "$folder/$binary"
"$folder/$binary" --version
