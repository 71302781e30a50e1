"""Tunes probabilistic record linkage in OpenCL: for each new record, the best match in a database."""

import numpy as np

from harness import CaseStudy, parse_options, source_of, tune
from reduction import reduction

# How many values each field has: surname, first name, day, month and year of birth, sex and postcode.
FIELD_VALUES = np.array([5000, 800, 31, 12, 90, 2, 8000])
# The chance that a field is still right when someone is recorded again.
RELIABILITY = 0.9
# The odds of a field's agreeing for one person against its agreeing by chance, in hundredths of a bit.
WEIGHTS = np.round(100 * np.log2(RELIABILITY * FIELD_VALUES)).astype(np.uint32)
# Of a result, which has the match's weight in the rest.
NUMBER_BITS = 19


def prl(new_records: int = 1024, known_records: int = 1024) -> CaseStudy:
    random = np.random.default_rng(0)
    known = random.integers(0, FIELD_VALUES + 1, (known_records, len(FIELD_VALUES)))
    new = random.choice(known, new_records)
    new = np.where(
        random.random(new.shape) < RELIABILITY, new, random.integers(0, FIELD_VALUES + 1, new.shape)
    )

    weight = ((new[:, None] == known) & (known != 0)) @ WEIGHTS
    best = (weight << NUMBER_BITS | np.arange(known_records, dtype=np.uint32)).max(axis=1)

    a, b = (np.column_stack([range(len(fields)), fields]).astype(np.uint32) for fields in (new, known))
    operation = source_of(
        "prl.cl", FIELDS=len(WEIGHTS), WEIGHTS=", ".join(map(str, WEIGHTS)), NUMBER_BITS=NUMBER_BITS
    )
    sizes = {"NEW": new_records, "KNOWN": known_records}
    return reduction(sizes, operation, (["NEW"], a), (["KNOWN"], b), best, tolerance=0)


if __name__ == "__main__":
    tune(prl(), parse_options(__doc__))
