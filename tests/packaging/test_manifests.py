"""The checksums, the formula and the winget manifests."""

import os
import re
import unittest
import zipfile
from collections import defaultdict

import archive
import release
from fixtures import REPOSITORY, Case, published, run, unpacked, yaml
from manifests import formula as filled_formula
from release import ROOT, VERSION

FILLER = ROOT / "packaging/manifests.py"


def download(target: str) -> tuple[str, str]:
    name = release.archive_name(target)
    digest = release.output_of("sha256sum", published() / name).split()[0]
    return f"{REPOSITORY}/releases/download/v{VERSION}/{name}", digest


class Filled(Case):
    def test_the_checksums_cover_every_archive(self) -> None:
        checked = self.passes(
            run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=published())
        )
        self.assertEqual(checked.count(": OK"), 6)

    def test_no_placeholder_is_left(self) -> None:
        texts = [*published().glob("*.yaml"), published() / "shell-use.rb"]
        self.assertEqual(["@" in text.read_text() for text in texts], [False] * 4)

    def test_the_formula_gives_each_machine_its_archive(self) -> None:
        self.passes(run("ruby", "-c", published() / "shell-use.rb"))
        formula = (published() / "shell-use.rb").read_text()
        for block, system in (("macos", "apple-darwin"), ("linux", "unknown-linux-gnu")):
            pairs = re.findall(
                r'on_(\w+) do\s+url "(.*)"\s+sha256 "(.*)"',
                formula.split(f"on_{block}")[1].split("\n\n")[0],
            )
            arm, intel = download(f"aarch64-{system}"), download(f"x86_64-{system}")
            self.assertEqual(pairs, [("arm", *arm), ("intel", *intel)])
        installed = re.findall(r'\.install "(.*?)"', formula)
        self.assertEqual([(unpacked() / path).exists() for path in installed], [True] * 6)

    def test_the_formula_states_only_a_version_that_homebrew_cannot_read(self) -> None:
        for host, version, is_stated in (
            ("github.com", "1.2.3", False),
            ("github.com", "1.2.3-next", True),
            ("example.invalid", "1.2.3", True),
        ):
            address = f"https://{host}/owner/name/releases/download/v{version}/archive.tar.gz"
            values = defaultdict(str, {"VERSION": version, "URL_x86_64-apple-darwin": address})
            self.assertEqual(f'version "{version}"' in filled_formula(values), is_stated, address)

    def test_winget_finds_each_binary(self) -> None:
        manifests = {m["ManifestType"]: m for m in map(yaml, published().glob("1234.*.yaml"))}
        identities = [(m["PackageIdentifier"], m["PackageVersion"]) for m in manifests.values()]
        self.assertEqual(identities, [("1234.shell-use", VERSION)] * 3)
        self.assertEqual(manifests["defaultLocale"]["Publisher"], "1234")
        installers = {i["Architecture"]: i for i in manifests["installer"]["Installers"]}
        for architecture, processor in (("x64", "x86_64"), ("arm64", "aarch64")):
            installer, target = installers[architecture], f"{processor}-pc-windows-msvc"
            self.assertEqual(
                (installer["InstallerUrl"], installer["InstallerSha256"]), download(target)
            )
            path = installer["NestedInstallerFiles"][0]["RelativeFilePath"]
            with zipfile.ZipFile(published() / release.archive_name(target)) as zipped:
                self.assertIn(path.replace("\\", "/"), zipped.namelist())

    @unittest.skipUnless(
        "WINGET_SCHEMAS" in os.environ, "it needs copies of winget's schemas in $WINGET_SCHEMAS"
    )
    def test_the_manifests_fit_the_published_schemas(self) -> None:
        self.passes(run(ROOT / "packaging/check-manifests.sh", published()))


class Refused(Case):
    def test_a_bad_address(self) -> None:
        good = "https://example.invalid/owner/name"
        endings = ['"', "#{1}", "\n", "/more", ".git", "@VERSION@"]
        for address in ["", "owner/name", good.replace("s:", ":"), *(good + e for e in endings)]:
            self.refuses(run(FILLER, address, self.folder), "is not https://HOST/OWNER/NAME")

    def test_a_missing_damaged_or_wrong_archive(self) -> None:
        for target in ("aarch64-apple-darwin", "aarch64-pc-windows-msvc"):
            folder = self.stand_in_release()
            path = folder / release.archive_name(target)
            path.write_bytes(path.read_bytes()[:-10])
            self.refuses(run(FILLER, REPOSITORY, folder), f"{path} is damaged")
            archive.pack({"README.md": b""}, target, folder)
            self.refuses(run(FILLER, REPOSITORY, folder), f"{path} has no")
            path.unlink()
            self.refuses(run(FILLER, REPOSITORY, folder), f"{path} is missing")
            self.assertEqual(len(list(folder.iterdir())), 5, "nothing is written")
