"""Has coverage.py write LCOV for the lines that the files in a folder list."""

import importlib
import json
import os
import sys
from pathlib import Path


def report(package: Path, folder: Path, lcov: Path) -> None:
    sys.path.append(str(package.parent))
    coverage = importlib.import_module("coverage")
    # It would name files from the current directory.
    os.chdir(lcov.parent)
    cov = coverage.Coverage(data_file=None, config_file=False)
    data = cov.get_data()
    for file in folder.iterdir():
        data.add_lines(json.loads(file.read_text(encoding="utf-8")))
    try:
        cov.lcov_report(outfile=str(lcov), ignore_errors=True)
    except coverage.exceptions.NoDataError:
        lcov.write_text("")


report(*map(Path, sys.argv[1:]))
