#!/usr/bin/env python3
"""Writes SHA256SUMS, the Homebrew formula and the winget manifests beside the six archives."""

import argparse
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

import release
from archive import read
from release import ROOT, Refusal

# No character that means something in a Ruby or YAML string. The owner's length is winget's limit.
REPOSITORY = re.compile(
    r"https://[a-z0-9.-]+(:[0-9]+)?/(?P<owner>[\w-]{2,32})/[\w.-]+(?<!\.git)", re.ASCII
)
PLACEHOLDER = re.compile(r"@([A-Z][\w-]*)@")


def checksum(archive: Path, target: str) -> str:
    if not archive.is_file():
        raise Refusal(f"{archive} is missing")
    names = read(archive)
    for needed in (release.binary_name(target), release.MANUAL, *release.COMPLETIONS.values()):
        if needed not in names:
            raise Refusal(f"{archive} has no {release.folder_name(target)}/{needed}")
    return hashlib.sha256(archive.read_bytes()).hexdigest()


def filled(template: Path, values: Mapping[str, str]) -> str:
    try:
        return PLACEHOLDER.sub(lambda name: values[name[1]], template.read_text("utf-8"))
    except KeyError as name:
        raise Refusal(f"{template} has the unknown placeholder {name}") from name


def formula(values: Mapping[str, str]) -> str:
    text = filled(ROOT / "Formula/shell-use.rb", values)
    # Homebrew reads such a version from the address, and `brew audit` rejects a line that repeats it.
    if re.search(r"github\.com/.+/releases/download/v\d+(\.\d+)+/", text):
        return re.sub(r'(?m)^  version ".*"\n', "", text)
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", help="its address, as https://HOST/OWNER/NAME")
    parser.add_argument("folder", type=Path, help="where the archives are")
    options = parser.parse_args()
    if not (address := REPOSITORY.fullmatch(options.repository)):
        raise Refusal(
            f"{options.repository!r} is not https://HOST/OWNER/NAME, "
            "with an OWNER of 2 to 32 characters and no .git"
        )
    values = {"REPOSITORY": address[0], "OWNER": address["owner"], "VERSION": release.VERSION}
    outputs = {"SHA256SUMS": ""}
    for target in release.TARGETS:
        name = release.archive_name(target)
        digest = checksum(options.folder / name, target)
        values[f"URL_{target}"] = f"{address[0]}/releases/download/v{release.VERSION}/{name}"
        values[f"SHA256_{target}"] = digest
        outputs["SHA256SUMS"] += f"{digest}  {name}\n"
    outputs["shell-use.rb"] = formula(values)
    for template in sorted(ROOT.glob("winget/*.yaml")):
        outputs[f"{address['owner']}.{template.name}"] = filled(template, values)
    for name, text in outputs.items():
        (options.folder / name).write_bytes(text.encode())
        print(options.folder / name)


if __name__ == "__main__":
    release.run_script(main)
