"""Writes the libraries' methods and types from docs/rpc.schema.json: `python3 clients/generate`."""

import argparse
import json
import re
import sys
from pathlib import Path

import golang
import javascript
import model
import python

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is stale")
    check = parser.parse_args().check
    api = model.load(json.loads((ROOT / "docs/rpc.schema.json").read_text("utf-8")))
    version = re.findall(r'(?m)^version = "(.+)"', (ROOT / "Cargo.toml").read_text("utf-8"))[0]
    manifest = (ROOT / "clients/js/package.json").read_text("utf-8")
    files = python.files(api, version) | javascript.files(api) | golang.files(api)
    files["js/package.json"] = re.sub(r'"version": ".+"', f'"version": "{version}"', manifest)
    for name, text in files.items():
        path = ROOT / "clients" / name
        if not path.exists() or path.read_text("utf-8") != text:
            if check:
                sys.exit(f"clients/{name} is stale; run `python3 clients/generate`")
            path.write_text(text, "utf-8", newline="\n")


main()
