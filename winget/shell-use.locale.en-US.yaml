# yaml-language-server: $schema=https://aka.ms/winget-manifest.defaultLocale.1.12.0.schema.json
# packaging/manifests.py fills this in for each release.

PackageIdentifier: "@OWNER@.shell-use"
PackageVersion: "@VERSION@"
PackageLocale: en-US
Publisher: "@OWNER@"
PublisherSupportUrl: "@REPOSITORY@/issues"
PackageName: shell-use
PackageUrl: "@REPOSITORY@"
License: MIT
LicenseUrl: "@REPOSITORY@/blob/v@VERSION@/LICENSE"
ShortDescription: Drive, inspect, test and record shells and terminal apps
Tags:
  - cli
  - pty
  - terminal
  - testing
  - tui
ReleaseNotesUrl: "@REPOSITORY@/releases/tag/v@VERSION@"
ManifestType: defaultLocale
ManifestVersion: 1.12.0
