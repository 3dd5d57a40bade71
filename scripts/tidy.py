"""Runs clang-tidy on the project's C++ files, skipping those that passed before and are unchanged.

    tidy.py BUILD_FOLDER SOURCE_FOLDER...

A file counts as unchanged when its flags, the checks, and the text of every file that it includes
are the same. Passes are remembered in the user's cache folder, like ccache's objects.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
# The flags are GCC's, and its own std::stable_sort calls a function that Clang finds deprecated.
FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gemel" / "tidy"


@dataclass(frozen=True)
class Unit:
    """One entry of compile_commands.json."""

    source: Path
    folder: Path
    command: str

    def included_files(self) -> list[Path]:
        words = shlex.split(self.command)
        flags = words[: words.index("-o")]
        rule = subprocess.check_output([*flags, "-M", self.source], cwd=self.folder, text=True)
        return [self.folder / name for name in shlex.split(rule.replace("\\\n", " "))[1:]]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.command.replace(str(ROOT), "").encode())
        for path in [ROOT / ".clang-tidy", *self.included_files()]:
            digest.update(path.read_bytes())
        return digest.hexdigest()


def passes(unit: Unit, build: Path) -> bool:
    record = PASSES / unit.fingerprint()
    if record.exists():
        return True
    command = [CLANG_TIDY, "--quiet", f"-p={build}", *(f"--extra-arg={flag}" for flag in FLAGS)]
    result = subprocess.run([*command, unit.source], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    record.touch()
    return True


def main(build: Path, folders: list[Path]) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [Unit(Path(e["file"]), Path(e["directory"]), e["command"]) for e in entries]
    units = [
        unit
        for unit in units
        if any(map(unit.source.is_relative_to, folders)) and not unit.source.is_relative_to(build)
    ]
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda unit: passes(unit, build), units))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
