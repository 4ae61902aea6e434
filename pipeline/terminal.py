"""Plain text for a terminal."""

from collections.abc import Mapping, Sequence


def printable(text: str) -> str:
    """A file's name may hold control characters, which a terminal would obey."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def columns(rows: Sequence[Mapping[str, object]]) -> str:
    """Rows under their keys, with numbers to the right."""
    lines: list[list[str]] = [[] for _ in range(len(rows) + 1)]
    for key in rows[0]:
        values = [row[key] for row in rows]
        numeric = any(isinstance(value, int | float) for value in values)
        cells = ["" if value is None else f"{value:,}" if numeric else printable(str(value)) for value in values]
        cells.insert(0, key.replace("_", " "))
        width = max(map(len, cells))
        for line, cell in zip(lines, cells, strict=True):
            line.append(cell.rjust(width) if numeric else cell.ljust(width))
    return "\n".join("  ".join(line).rstrip() for line in lines)
