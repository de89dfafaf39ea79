# SPDX-License-Identifier: Apache-2.0
"""Makes the project's messages ready to import."""

import pathlib
import subprocess
import sys
import tempfile

DIRECTORY = tempfile.TemporaryDirectory()


def generate(*files: str) -> None:
    root = pathlib.Path(__file__).resolve().parents[3] / "proto"
    subprocess.run(["protoc", f"-I{root}", f"--python_out={DIRECTORY.name}", *files], check=True)
    sys.path.insert(0, DIRECTORY.name)
