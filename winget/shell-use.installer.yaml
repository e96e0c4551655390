# yaml-language-server: $schema=https://aka.ms/winget-manifest.installer.1.12.0.schema.json
# packaging/manifests.py fills this in for each release.

PackageIdentifier: "@OWNER@.shell-use"
PackageVersion: "@VERSION@"
# The first with ConPTY.
MinimumOSVersion: 10.0.17763.0
InstallerType: zip
NestedInstallerType: portable
Commands:
  - shell-use
Installers:
  - Architecture: x64
    InstallerUrl: "@URL_x86_64-pc-windows-msvc@"
    InstallerSha256: "@SHA256_x86_64-pc-windows-msvc@"
    NestedInstallerFiles:
      - RelativeFilePath: 'shell-use-@VERSION@-x86_64-pc-windows-msvc\shell-use.exe'
  - Architecture: arm64
    InstallerUrl: "@URL_aarch64-pc-windows-msvc@"
    InstallerSha256: "@SHA256_aarch64-pc-windows-msvc@"
    NestedInstallerFiles:
      - RelativeFilePath: 'shell-use-@VERSION@-aarch64-pc-windows-msvc\shell-use.exe'
ManifestType: installer
ManifestVersion: 1.12.0
