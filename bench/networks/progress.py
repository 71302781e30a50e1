"""What a pass of the benchmark has finished, kept on disk so that the next one need not repeat it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench.common.paired import Comparison, Result
from bench.networks.breakdown import Part

FORMAT = 1


class ProgressError(Exception):
    """A file of results cannot be used."""


@dataclass(frozen=True)
class Measurement:
    """One network in one scenario."""

    comparison: Comparison
    tuning_seconds: float
    parts: list[Part]


def write(path: Path, fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".tmp")
    unfinished.write_text(json.dumps({"format": FORMAT, **fields}))
    unfinished.replace(path)


def read(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ProgressError(f"{path} is not a result of this benchmark; delete it to measure again")
    return fields


@dataclass(frozen=True)
class Progress:
    folder: Path
    db: Path
    # What else the timings depend on. Those taken under other conditions count as not done.
    conditions: dict[str, Any]

    def tuning_seconds(self, network: str) -> float:
        """How long the network has been tuned into this database."""
        fields = read(self.folder / "tuning" / f"{network}.json")
        is_current = fields and fields["db"] == str(self.db.resolve()) and self.db.exists()
        return float(fields["seconds"]) if fields and is_current else 0

    def save_tuning(self, network: str, seconds: float) -> None:
        write(self.folder / "tuning" / f"{network}.json", {"db": str(self.db.resolve()), "seconds": seconds})

    def stamp(self) -> dict[str, Any]:
        return {"db": str(self.db.resolve()), **self.conditions}

    def measurement(self, scenario: str, network: str) -> Measurement | None:
        fields = read(self.folder / scenario / f"{network}.json")
        if fields is None or fields.get("conditions") != self.stamp():
            return None
        results = [Result(**result) for result in fields["comparison"].pop("results")]
        parts = [Part(**part) for part in fields["parts"]]
        return Measurement(
            Comparison(results=results, **fields["comparison"]), fields["tuning_seconds"], parts
        )

    def save(self, scenario: str, network: str, measurement: Measurement) -> None:
        write(self.folder / scenario / f"{network}.json", {"conditions": self.stamp(), **asdict(measurement)})

    def forget(self, scenario: str, network: str) -> None:
        (self.folder / scenario / f"{network}.json").unlink(missing_ok=True)
