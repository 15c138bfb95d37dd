"""Install rillmap outside the checkout, as a user would, and run every command.

python .ci/wheel_check.py   installs a built wheel, and its dependencies from wheels alone
    --git      installs from this clone's git URL instead
    --floors   takes the oldest release of each dependency that pyproject.toml allows
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
REAL_PROJECT = ROOT.parent / "shared" / "data" / "taiwan"


def floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [dependency.replace(">=", "==", 1) for dependency in project["dependencies"]]


def install(scratch):
    # `venv.create` would copy Python where this links to it, and a copy may miss its libraries.
    subprocess.run([sys.executable, "-m", "venv", scratch / "env"], check=True)
    scripts = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "--quiet"]
    source = f"git+{ROOT.as_uri()}"
    if "--git" not in sys.argv:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", scratch, ROOT], check=True)
        (source,) = scratch.glob("*.whl")
    pinned = floors() if "--floors" in sys.argv else []
    subprocess.run([*pip, "install", "--only-binary=:all:", source, *pinned], check=True)
    return scripts / "rillmap"


def main():
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        rillmap = install(scratch)
        commands = [
            ["demo", "example", "--cell", "100"],
            ["init", "example"],
            ["check", "example"],
            ["run", "example", "--out", "a"],
            ["apply", "a", "example", "--out", "b"],
            ["compare", "a", "b", "--out", "c"],
            ["plugin", "--zip", "plugin.zip"],
        ]
        commands += [["run", REAL_PROJECT, "--out", "real"]] if REAL_PROJECT.is_dir() else []
        for words in commands:
            done = subprocess.run([rillmap, *words], cwd=scratch, capture_output=True, text=True)
            # Anything on stderr but the stages' names is a warning that users would see.
            lines = done.stderr.strip().splitlines()
            noise = [line for line in lines if not line.endswith(" ...")]
            if done.returncode or noise:
                sys.exit(f"rillmap {words[0]} gave status {done.returncode}:\n{done.stderr}")
        print(f"Python {sys.version.split()[0]}: {len(commands)} commands ran from an install")


if __name__ == "__main__":
    main()
