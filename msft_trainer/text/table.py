"""The one formatter of plain-text tables."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len


def text_table(lines: Sequence[Sequence[str]], *, left: Collection[int] = (0,), markdown: bool = False) -> str:
    """The first line holds the titles. Columns are aligned to the right, but for those in `left` and in Markdown."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if markdown or column in left else gap + cell

    rows = [[padded(*cell) for cell in enumerate(line)] for line in lines]
    if markdown:
        return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["-" * width for width in widths], *rows[1:]])
    return "\n".join("  ".join(row).rstrip() for row in rows)
