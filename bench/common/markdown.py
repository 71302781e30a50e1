"""Markdown tables."""

from collections.abc import Sequence

Row = dict[str, str]


def markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def print_table(caption: str, heads: list[str], rows: list[list[str]]) -> None:
    print(f"\n{caption}\n")
    for row in [heads, ["---"] * len(heads), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)
