"""Runs clang-tidy on the project's code in a build, but for what is unchanged since it passed.

The files of one target are read together, since parsing their common headers takes most of the time. That
also finds two file-local names that clash, before the build happens to put them in one batch.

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
from dataclasses import dataclass, field
from pathlib import Path

CLANG_TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass
class Unit:
    """Source files that are compiled with the same flags."""

    name: str
    compiler: str
    flags: list[str]
    sources: list[Path] = field(default_factory=list)

    def write(self, folder: Path) -> Path:
        file = folder / f"{self.name}{self.sources[0].suffix}"
        lines = [f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in self.sources]
        file.write_text("".join(lines))
        return file


def sources_in(file: Path, build: Path) -> list[Path]:
    """A batch that the build has made stands for the files that it includes."""
    if not file.is_relative_to(build):
        return [file]
    return list(map(Path, re.findall(r'#include "(.+\.cpp)"', file.read_text())))


def project_units(build: Path) -> list[Unit]:
    units: dict[tuple[str, ...], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["directory"], entry["file"])
        if "site-packages" in file.parts or not file.exists() or not (sources := sources_in(file, build)):
            continue
        command, target = re.findall(r"(.*) -o \S*CMakeFiles/([^/]+)\.dir/", entry["command"])[0]
        # clang cannot read g++'s precompiled header.
        compiler, *flags = shlex.split(re.sub(r"-Winvalid-pch|-include \S+", "", command))
        key = (target, *flags)
        units.setdefault(key, Unit(f"{target}-{len(units)}", compiler, flags)).sources += sources
    # The largest first, so that no core is left with a long one at the end.
    return sorted(units.values(), key=lambda unit: -sum(source.stat().st_size for source in unit.sources))


class Linter:
    def __init__(self, root: Path, build: Path) -> None:
        self.root = root
        self.folder = build / "tidy"
        self.folder.mkdir(exist_ok=True)
        self.stamps = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "loopwright", "tidy")
        self.stamps.mkdir(parents=True, exist_ok=True)
        self.version = re.findall(
            r"version \S+", subprocess.check_output([CLANG_TIDY[0], "--version"], text=True)
        )

    def stamp(self, unit: Unit) -> Path:
        rules = subprocess.check_output(
            [unit.compiler, *unit.flags, "-MM", unit.write(self.folder)], text=True
        )
        _, _, *names = re.findall(r"(?:\\.|[^\s\\])+", rules)
        files = [
            self.root / ".clang-tidy",
            *(Path(re.sub(r"\\(.)", r"\1", name)).resolve() for name in names),
        ]
        contents = [f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}" for file in files]
        key = "\n".join([*self.version, *CLANG_TIDY, *unit.flags, *contents]).replace(str(self.root), "")
        return self.stamps / hashlib.sha256(key.encode()).hexdigest()

    def check(self, unit: Unit) -> str:
        stamp = self.stamp(unit)
        if stamp.exists():
            return "unchanged"
        configuration = f"--config-file={self.root / '.clang-tidy'}"
        command = [*CLANG_TIDY, configuration, str(unit.write(self.folder)), "--", *unit.flags]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if result.returncode != 0:
            print(f"failed {unit.name}\n{result.stdout}", flush=True)
            return "failed"
        print(f"passed {unit.name}", flush=True)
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

    units = [
        unit
        for unit in project_units(build)
        if any(source.is_relative_to(path) for source in unit.sources for path in chosen)
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = list(pool.map(Linter(root, build).check, units))
    print(
        "clang-tidy:",
        ", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "unchanged", "failed")),
    )
    sys.exit(1 if "failed" in outcomes else 0)


if __name__ == "__main__":
    main()
