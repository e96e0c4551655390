# yaml-language-server: $schema=https://aka.ms/winget-manifest.version.1.12.0.schema.json
# packaging/manifests.py fills this in for each release.

PackageIdentifier: "@OWNER@.shell-use"
PackageVersion: "@VERSION@"
DefaultLocale: en-US
ManifestType: version
ManifestVersion: 1.12.0
