"""Check that every dependency has wheels for each platform and Python that rillmap supports."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
PYTHONS_BY_PLATFORM = {
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": ["3.11", "3.12", "3.13"],  # numba has no wheels for later ones.
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
}
MACOS = "15.0"


def has_wheels(platform, python):
    # Unlike pip, uv reads the environment markers as the other platform would.
    words = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", ROOT / "pyproject.toml"]
    words += ["--only-binary=:all:", "--prerelease=disallow", "--no-python-downloads"]
    words += ["--python-platform", platform, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS}
    return subprocess.run(words, env=environment, stdout=subprocess.DEVNULL).returncode == 0


def main():
    for platform, pythons in PYTHONS_BY_PLATFORM.items():
        for python in pythons:
            if not has_wheels(platform, python):
                sys.exit(f"Wheels are missing for Python {python} on {platform}")
        print(f"{platform}: wheels for Python {', '.join(pythons)}")


if __name__ == "__main__":
    main()
