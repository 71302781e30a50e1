"""Runs clang-tidy on each of the project's files in a build, but for those unchanged since they passed.

A pass leaves a stamp in the user's cache folder. Its name is a hash of everything that decides the result,
with paths relative to the checkout, so that another clone finds it too.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass(frozen=True)
class Unit:
    file: Path
    directory: str
    compiler: list[str]

    def inputs(self) -> list[Path]:
        """The file, and the headers it includes from outside the system's folders."""
        rule = subprocess.check_output([*self.compiler, "-MM"], cwd=self.directory, text=True)
        _, *names = re.findall(r"(?:\\.|[^\s\\])+", rule)
        return [Path(self.directory, re.sub(r"\\(.)", r"\1", name)).resolve() for name in names]


def project_units(root: Path, build: Path) -> list[Unit]:
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["directory"], entry["file"]).resolve()
        if file.is_relative_to(root) and not file.is_relative_to(build) and "site-packages" not in file.parts:
            words = shlex.split(entry["command"])
            output = words.index("-o")
            units[file] = Unit(file, entry["directory"], words[:output] + words[output + 2 :])
    # The largest first, so that no core is left with a long one at the end.
    return sorted(units.values(), key=lambda unit: -unit.file.stat().st_size)


class Linter:
    def __init__(self, root: Path, build: Path) -> None:
        self.root = root
        self.build = build
        self.stamps = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "loopwright", "tidy")
        self.stamps.mkdir(parents=True, exist_ok=True)
        self.version = re.findall(
            r"version \S+", subprocess.check_output([CLANG_TIDY[0], "--version"], text=True)
        )

    def stamp(self, unit: Unit) -> Path:
        configurations = [file for folder in unit.file.parents if (file := folder / ".clang-tidy").exists()]
        files = unit.inputs() + [file for file in configurations if file.is_relative_to(self.root)]
        contents = [f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}" for file in files]
        key = "\n".join([*self.version, *CLANG_TIDY, *unit.compiler, *contents]).replace(str(self.root), "")
        return self.stamps / hashlib.sha256(key.encode()).hexdigest()

    def check(self, unit: Unit) -> str:
        stamp = self.stamp(unit)
        if stamp.exists():
            return "unchanged"
        command = [*CLANG_TIDY, "-p", str(self.build), str(unit.file)]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        name = unit.file.relative_to(self.root)
        if result.returncode != 0:
            print(f"failed {name}\n{result.stdout}", flush=True)
            return "failed"
        print(f"passed {name}", flush=True)
        stamp.touch()
        return "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("only", type=Path, nargs="*", help="files or folders (default: all)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_intermixed_args()
    root, build = Path(__file__).resolve().parent.parent, arguments.build.resolve()
    chosen = [path.resolve() for path in arguments.only or [root]]

    units = [unit for unit in project_units(root, build) if any(map(unit.file.is_relative_to, chosen))]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(Linter(root, build).check, units))
    print(
        "clang-tidy:",
        ", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "unchanged", "failed")),
    )
    sys.exit(1 if "failed" in outcomes else 0)


if __name__ == "__main__":
    main()
