"""Check that every dependency has wheels for each platform that rillmap supports."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()
# Intel Macs are left out, since numba has no wheels for them on this Python.
PLATFORMS = [
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]
MACOS = "15.0"


def has_wheels(platform):
    # Unlike pip, uv reads the environment markers as the other platform would.
    words = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", ROOT / "pyproject.toml"]
    words += ["--only-binary=:all:", "--prerelease=disallow", "--no-python-downloads"]
    words += ["--python-platform", platform, "--python-version", PYTHON]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS}
    return subprocess.run(words, env=environment, stdout=subprocess.DEVNULL).returncode == 0


def main():
    for platform in PLATFORMS:
        if not has_wheels(platform):
            sys.exit(f"Wheels are missing for Python {PYTHON} on {platform}")
        print(f"{platform}: wheels for Python {PYTHON}")


if __name__ == "__main__":
    main()
