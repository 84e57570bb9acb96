"""Install Clinicas in .venv if necessary, then run a command from that environment. Requires Python 3.15 or later.

python3 bootstrap.py clinicas run clinical docs/examples/notes
python3 bootstrap.py pytest
"""

# Older Python versions must parse this file to reach the version check, so it uses no recent syntax.

__lazy_modules__ = ["compileall", "platform", "venv"]

import compileall
import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")


def install_project(extras: str) -> None:
    """Install the project with `extras`, such as "[dev]", unless the installation is up to date."""
    # An editable install contains a copy of the pipelines, so a change to them requires a new install.
    sources = [ROOT / "pyproject.toml", *sorted(path for path in ROOT.glob("pipelines/*") if path.is_file())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    stamp_path = VENV_DIRECTORY / "installed.txt"
    if stamp_path.exists() and stamp_path.read_text() in (digest + extras, digest + "[dev]"):
        return
    print(f"Installing Clinicas{extras} in {VENV_DIRECTORY} ...", file=sys.stderr)
    if not VENV_DIRECTORY.exists():
        venv.create(VENV_DIRECTORY, with_pip=True)
    command = [SCRIPTS_DIRECTORY / "python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"pip install failed: see its output above. If {VENV_DIRECTORY} uses an older Python, delete it.")
    for directory in ("typesystem", "framework", "plugins"):  # pip does not byte-compile an editable install
        compileall.compile_dir(ROOT / directory, quiet=1)
    stamp_path.write_text(digest + extras)


if __name__ == "__main__":
    if sys.version_info < (3, 15):
        sys.exit(f"Clinicas requires Python 3.15 or later, but {sys.executable} is Python {platform.python_version()}.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program, *arguments = sys.argv[1:]
    install_project("" if program == "clinicas" else "[dev]")
    sys.exit(subprocess.run([SCRIPTS_DIRECTORY / program, *arguments]).returncode)
