"""The notices for everything of others' that is in the binary."""

import json
import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from release import Refusal, output_of

ALLOWED = {
    "0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "ISC", "MIT",
    "MIT-0", "Unicode-3.0", "Zlib",
}  # fmt: skip
NOTICE_NAME = re.compile(r"licen[cs]e|^copying|^notice|^copyright", re.IGNORECASE)
NOT_LINKED = {"tests", "examples", "benches", "tools", ".github"}
RULE = "=" * 100

GLIBC_NOTICE = """\
This program is linked statically with the GNU C Library, which is under the GNU Lesser General
Public License, version 2.1 or later. You may change the library, link the program with your
version, and reverse engineer the program to debug that.

The release that has this archive also has the library's source, as glibc-source-*.deb, and the
program's. `cargo build --release` links the program with the libc.a that `cc` finds.

The program also has parts of libgcc, under the GCC Runtime Library Exception 3.1, which sets no
terms for it.
"""


@dataclass
class Component:
    name: str
    licence: str
    texts: list[str]
    credit: str = ""


def is_allowed(expression: str) -> bool:
    """Whether an SPDX expression can be met with the allowed licences alone."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        verdict = "MIT" if is_allowed(inner[1]) else "refused"
        expression = expression.replace(inner[0], verdict)
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in c.split(" AND ")) for c in choices)


def read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace").strip("\n")


def rust_documents() -> Path:
    return Path(output_of("rustc", "--print", "sysroot").strip()) / "share/doc/rust"


def crate_texts(name: str, licence: str, folder: Path) -> list[str]:
    """Also those below the top, which cover what a crate took from others, such as fonts."""
    paths = []
    for parent, folders, files in os.walk(folder):
        folders[:] = set(folders) - NOT_LINKED
        paths += [Path(parent, f) for f in files if NOTICE_NAME.search(f) and f[-3:] != ".rs"]
    if paths:
        return [read(path) for path in sorted(paths)]
    # MIT and its like need the author's own copyright line, so no standard text can stand in.
    if "AND" not in licence and "Apache-2.0" in re.split(r" OR |/", licence):
        return [read(rust_documents() / "licenses/Apache-2.0.txt")]
    if licence == "BSL-1.0":
        return ["The Boost Software License 1.0 asks for no notice with compiled code."]
    raise Refusal(f"{name} is under {licence}, but its package has no licence file")


def crate(name: str, licence: str, folder: Path, credit: str) -> Component:
    if not is_allowed(licence):
        raise Refusal(f"the licence of {name} is not on the allowed list: {licence or 'none'}")
    return Component(name, licence, crate_texts(name, licence, folder), credit)


def linked_crates(target: str) -> list[Component]:
    # `cargo metadata` alone would count what only tests, build scripts and macros use.
    tree = output_of(
        "cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none",
        "--color=never", f"--target={target}", "--package=shell-use",
    )  # fmt: skip
    metadata = output_of(
        "cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}"
    )
    packages = {f"{p['name']} v{p['version']}": p for p in json.loads(metadata)["packages"]}
    crates = []
    for name in sorted({" ".join(line.split()[:2]) for line in tree.splitlines()[1:]}):
        package = packages[name]
        if package["source"] is None:
            continue  # The workspace's own crates are under its LICENSE.
        credit = ", ".join(filter(None, [*package["authors"], package["repository"]]))
        folder = Path(package["manifest_path"]).parent
        crates.append(crate(name, package["license"] or "", folder, credit))
    return crates


def glibc() -> Component:
    if not shutil.which("dpkg-query"):
        raise Refusal("glibc's version and notices come from dpkg, so build on Debian or Ubuntu")
    version = output_of("dpkg-query", "--show", "--showformat=${Version}\n", "libc6-dev").split()[0]
    paths = ["/usr/share/common-licenses/LGPL-2.1", "/usr/share/doc/libc6-dev/copyright"]
    texts = [GLIBC_NOTICE.strip(), *(read(Path(path)) for path in paths)]
    return Component(f"GNU C Library {version}", "LGPL-2.1-or-later", texts)


def notices(target: str) -> str:
    components = ([glibc()] if "linux" in target else []) + linked_crates(target)
    lines = [
        f"shell-use for {target} contains the software below. The notice of the DejaVu fonts is",
        "under the crate dejavu, and those of Rust's standard library are in rust-std.html.",
        "",
    ]
    users = defaultdict(list)
    for component in components:
        lines.append(f"{component.name}: {component.licence}")
        lines += [f"    {component.credit}"] if component.credit else []
        for text in dict.fromkeys(component.texts):
            users[text].append(component.name)
    for text, names in users.items():
        lines += ["", RULE, *names, RULE, "", text]
    return "\n".join(lines) + "\n"


def files(target: str) -> dict[str, bytes]:
    standard_library = rust_documents() / "COPYRIGHT-library.html"
    if not standard_library.exists():
        raise Refusal(f"{standard_library} is missing; a toolchain from rustup has it")
    return {
        "third-party/licences.txt": notices(target).encode(),
        "third-party/rust-std.html": standard_library.read_bytes(),
    }
