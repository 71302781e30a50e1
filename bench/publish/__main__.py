"""Runs COMMAND, stores the Markdown that it prints as the result NAME, and generates docs/performance.md.

With no NAME and COMMAND, it only generates the page.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from bench.publish import page, results


def parse_arguments(names: list[str]) -> argparse.Namespace:
    usage = "python -m bench.publish [options] [NAME -- COMMAND...]"
    parser = argparse.ArgumentParser(prog="python -m bench.publish", usage=usage, description=__doc__)
    add = parser.add_argument
    add("name", nargs="?", choices=names, metavar="NAME", help="one of %(choices)s")
    add("--shown-as", metavar="TEXT", help="what the page shows in place of COMMAND")
    add("--results", type=Path, default=results.FOLDER, help="their folder (default: bench/results)")
    add("--page", type=Path, default=page.PAGE, help="the file to write (default: docs/performance.md)")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:end], argparse.Namespace(command=words[end + 1 :]))
    if bool(arguments.name) != bool(arguments.command):
        parser.error("give both a name and a command, or neither")
    return arguments


def main() -> None:
    template = page.TEMPLATE.read_text(encoding="utf-8")
    arguments = parse_arguments(page.names_in(template))
    if arguments.name:
        result = results.measure(arguments.command, arguments.shown_as)
        results.save(result, arguments.results / f"{arguments.name}.json")
    arguments.page.write_text(page.render(template, results.load_all(arguments.results)), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except (results.PublishError, subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"publish: {error}")
    except KeyboardInterrupt:
        sys.exit("publish: interrupted")
