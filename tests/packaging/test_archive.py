"""The crate, the archive, and its notices."""

import os
import re
from unittest import mock

import archive
import licences
import release
from fixtures import Case, run, unpacked
from packages import PLATFORMS
from release import ROOT, Refusal


class Crate(Case):
    def test_it_has_every_embedded_file(self) -> None:
        missing, everything = set(), set()
        for crate in [ROOT, *ROOT.glob("crates/*")]:
            name = "shell-use" if crate == ROOT else f"shell-use-{crate.name}"
            options = ["--list", "--locked", "--allow-dirty", f"--package={name}"]
            listed = self.passes(run("cargo", "package", *options))
            needed = {*crate.glob("build.rs"), crate / "Cargo.lock"} | {
                (source.parent / path).resolve()
                for source in crate.glob("src/**/*.rs")
                for path in re.findall(r'include_(?:str|bytes)!\(\s*"(.*?)"', source.read_text())
            }
            everything |= needed
            missing |= needed - {crate / path for path in listed.splitlines()}
        self.assertIn(ROOT / "SKILL.md", everything)
        self.assertEqual(missing, set())


class Archive(Case):
    def test_it_has_completions_a_manual_and_notices(self) -> None:
        for name in [*release.COMPLETIONS.values(), release.MANUAL]:
            self.assertIn("strict", (unpacked() / name).read_text(), name)
        self.assertIn("Rust", (unpacked() / "third-party/rust-std.html").read_text())
        notices = (unpacked() / "third-party/licences.txt").read_text()
        for words in ("Bitstream", "GNU LESSER", "\nring v"):
            self.assertTrue(words in notices, words)
        for unlinked in ("proptest", "serde_derive", "cc", "windows-sys"):
            self.assertFalse(f"\n{unlinked} v" in notices, unlinked)

    def test_a_dynamic_binary_is_refused(self) -> None:
        finished = run(ROOT / "packaging/archive.py", "--binary", "/bin/sh", "--out", self.folder)
        self.refuses(finished, "linked dynamically")

    def test_macos_is_built_for_the_version_that_its_wheel_claims(self) -> None:
        self.fake("cargo", """printf '{"executable": "%s"}' "$MACOSX_DEPLOYMENT_TARGET" """)
        self.enterContext(mock.patch.dict(os.environ, self.env))
        for target in ("x86_64-apple-darwin", "aarch64-apple-darwin"):
            version = archive.build(target).name.replace(".", "_")
            self.assertRegex(PLATFORMS[target][0], f"^macosx_{version}_(x86_64|arm64)$")

    def test_another_version_is_refused(self) -> None:
        self.fake("old", "echo shell-use 0.0.0")
        with self.assertRaisesRegex(Refusal, "but Cargo.toml has"):
            archive.contents(self.folder / "bin/old", release.TARGETS[0])


class Licences(Case):
    def test_the_other_systems_have_their_own_notices(self) -> None:
        for target, own in (
            ("aarch64-apple-darwin", "kqueue"),
            ("aarch64-pc-windows-msvc", "windows-sys"),
        ):
            notices = licences.notices(target)
            self.assertTrue(f"\n{own} v" in notices and "GNU C Library" not in notices, target)

    def test_a_licence_must_be_allowed(self) -> None:
        (self.folder / "COPYING").write_text("terms")
        for licence in ("MIT/Apache-2.0", "GPL-3.0 OR MIT", "(MIT OR GPL-3.0) AND Unicode-3.0"):
            self.assertEqual(licences.crate("a", licence, self.folder, "").texts, ["terms"])
        for licence in ("", "GPL-3.0", "MIT AND GPL-3.0", "(MIT OR ISC) AND LGPL-2.1", "MPL-2.0"):
            with self.assertRaisesRegex(Refusal, "not on the allowed list"):
                licences.crate("a", licence, self.folder, "")

    def test_a_crate_with_no_licence_file_is_never_skipped(self) -> None:
        [standard] = licences.crate("a", "MIT OR Apache-2.0", self.folder, "").texts
        self.assertIn("Apache License", standard)
        with self.assertRaisesRegex(Refusal, "no licence file"):
            licences.crate("a", "MIT", self.folder, "")
