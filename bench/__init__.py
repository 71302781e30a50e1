"""The benchmarks, one in each folder. Run them from the root of the checkout, as README.md describes."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
