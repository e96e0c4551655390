#!/usr/bin/env python3
"""Builds this machine's release archive, and prints its path."""

import argparse
import gzip
import io
import json
import os
import stat
import struct
import tarfile
import time
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import licences
import release
from release import ROOT, Refusal, output_of

PT_INTERP = 3


def build(target: str) -> Path:
    env = dict(os.environ)
    if "windows" in target:
        # So that it starts without the Visual C++ redistributable.
        env["RUSTFLAGS"] = env.get("RUSTFLAGS", "") + " -C target-feature=+crt-static"
    if target in release.OLDEST_MACOS:
        # Without it, ring's C code is compiled for the macOS of this machine's SDK.
        env["MACOSX_DEPLOYMENT_TARGET"] = release.OLDEST_MACOS[target]
    command = [
        "cargo",
        "build",
        "--profile=dist",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    messages = map(json.loads, output_of(*command, env=env).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def is_static(program: bytes) -> bool:
    """Whether a 64-bit ELF program names no dynamic loader."""
    if not program.startswith(b"\x7fELF\x02\x01"):
        raise Refusal("the binary is not a 64-bit ELF program")
    start, size, count = struct.unpack_from("<Q14xHH", program, 32)
    kinds = (struct.unpack_from("<I", program, start + size * n)[0] for n in range(count))
    return PT_INTERP not in kinds


def contents(binary: Path, target: str) -> dict[str, bytes]:
    version = output_of(binary, "--version").strip()
    if version != f"shell-use {release.VERSION}":
        raise Refusal(f"{binary} is {version!r}, but Cargo.toml has {release.VERSION}")
    files = {release.binary_name(target): binary.read_bytes()}
    files |= {name: (ROOT / name).read_bytes() for name in ("LICENSE", "README.md", "SKILL.md")}
    for shell, name in release.COMPLETIONS.items():
        files[name] = output_of(binary, "completions", shell).encode()
    files[release.MANUAL] = output_of(binary, "man").encode()
    return files | licences.files(target)


def write(path: Path, files: Mapping[str, bytes], executable: str) -> Path:
    """A zip file, a wheel or a compressed tar file, by the ending of its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    modes = {name: 0o755 if name == executable else 0o644 for name in files}
    if path.suffix in (".zip", ".whl"):
        with zipfile.ZipFile(path, "w") as zipped:
            for name, data in files.items():
                member = zipfile.ZipInfo(name, time.localtime()[:6])
                member.external_attr = (stat.S_IFREG | modes[name]) << 16
                zipped.writestr(member, data, zipfile.ZIP_DEFLATED)
        return path
    with tarfile.open(path, "w:gz", compresslevel=6) as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(data), modes[name], int(time.time())
            tar.addfile(entry, io.BytesIO(data))
    return path


def read(path: Path) -> dict[str, bytes]:
    """Its files, without their top folder. It reads all, so that damage anywhere shows."""
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                files = {name: zipped.read(name) for name in zipped.namelist()}
        else:
            with tarfile.open(
                fileobj=io.BytesIO(gzip.decompress(path.read_bytes())), mode="r:"
            ) as tar:
                files = {it.name: file.read() for it in tar if (file := tar.extractfile(it))}
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise Refusal(f"{path} is damaged: {error}") from error
    return {name.partition("/")[2]: data for name, data in files.items()}


def pack(files: Mapping[str, bytes], target: str, folder: Path) -> Path:
    top = release.folder_name(target)
    files = {f"{top}/{name}": data for name, data in files.items()}
    return write(
        folder / release.archive_name(target), files, f"{top}/{release.binary_name(target)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "target/archives", help="where to put it"
    )
    parser.add_argument("--binary", type=Path, help="pack this instead of building")
    options = parser.parse_args()
    target = release.host_target()
    if target not in release.TARGETS:
        raise Refusal(f"releases are not made for {target}, only for {', '.join(release.TARGETS)}")
    binary = options.binary.resolve() if options.binary else build(target)
    if "linux" in target and not is_static(binary.read_bytes()):
        raise Refusal(f"{binary} is linked dynamically; a build is static if libc.a exists")
    print(pack(contents(binary, target), target, options.out))


if __name__ == "__main__":
    release.run_script(main)
