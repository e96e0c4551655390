#!/bin/sh
# Makes a key with the passphrase "sesame" in the folder `keys`, and a file `short` to sign.
set -eu
mkdir -m 700 keys
printf '%s\n' "pinentry-program $(command -v pinentry-tty)" 's2k-count 65536' >keys/gpg-agent.conf
gpg --homedir keys --batch --pinentry-mode loopback --passphrase sesame --quick-generate-key test ed25519
gpgconf --homedir keys --kill gpg-agent
echo text >short
