"""Finding the table in a file: its separator, its header, and the rows that are data."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import options
from pcc_stats.readers import cells
from pcc_stats.readers.source import open_lines, suffix_of
from pcc_stats.readers.workbooks import sheet_rows

Line = tuple[int, str]
Row = tuple[int, list[str]]

_SEPARATORS = "\t;,|"
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 12, 500_000
_BLANK = re.compile(r'[\s,;|"]*')
_FOOTER = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average")


@dataclass(frozen=True)
class Dialect:
    """What the user may have to say about a file."""

    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            options.choice(self.decimal, "decimal", [".", ","])


@contextmanager
def numbered_lines(path: Path, dialect: Dialect, growth: int = 1) -> Iterator[Iterator[Line]]:
    """The lines of a text file, or the rows of a worksheet between tabs."""
    if suffix_of(path) in (".xlsx", ".xlsm"):
        yield enumerate(map(_tabbed, sheet_rows(path, dialect.sheet)), 1)
    else:
        with open_lines(path, dialect.encoding, growth) as lines:
            yield enumerate(lines, 1)


def _tabbed(row: list[str]) -> str:
    return "\t".join('"' + cell.replace('"', '""') + '"' if re.search('["\t\n\r]', cell) else cell for cell in row)


def clean(cell: str) -> str:
    cell = cell.strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell.strip("\u200b\ufeff "))


def split(lines: Iterable[Line], separator: str, path: Path, quoted: bool = True) -> Iterator[Row]:
    """The rows that are not empty, each with the line where it starts."""
    starts: list[int] = []
    after_quote = re.compile(rf'(?<=[^{re.escape(separator)} ])"[ \xa0]+(?={re.escape(separator)}|$)')

    def text() -> Iterator[str]:
        for number, line in lines:
            starts.append(number)
            yield (after_quote.sub('"', line) if '"' in line and separator != " " else line).rstrip(" ") + "\n"

    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    try:
        for row in csv.reader(text(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True):
            if any(row := list(map(clean, row))):
                yield starts[0], row
            starts.clear()
    except csv.Error as error:
        raise InputError(f"Line {starts[0]} of {path} has a stray or unclosed quote ({error}).") from error


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    separator: str
    names: list[str]
    head: list[list[str]]  # the first rows, which `lines` holds too
    lines: Iterator[Line]
    quoted: bool

    @classmethod
    def find(cls, lines: Iterator[Line], path: Path, separator: str | None = None, quoted: bool = True) -> "Table":
        head, comments = _head(lines)
        if head and (declared := re.fullmatch(r'"?sep=(.)"?\W*', head[0][1])):
            separator, head = declared[1], head[1:]
        separator = separator or _separator([line for _, line in head], quoted)
        if separator == " ":  # R's write.table
            spaced = ((number, _tabbed(row)) for number, row in split(chain(head, lines), " ", path))
            return cls.find(spaced, path, "\t")
        rows = list(split(head, separator, path, quoted))
        if not rows:
            raise InputError(f"{path} holds no table: it is empty.")
        place = _header_place([row for _, row in rows])
        number, names = rows[place]
        if any(re.fullmatch(r"[-+]?\d*[.,]\d+", name) for name in names[1:]) and not _is_numbering(names):
            # Some programs write their header as a comment.
            above = list(
                split([(n, line.lstrip("# ")) for n, line in comments if n < number][-1:], separator, path, False)
            )
            if not above or len(above[0][1]) != len(names):
                raise InputError(f"{path} has no header: line {number} holds values. Add a row of column names.")
            names, place = above[0][1], place - 1
        body = rows[place + 1 :]
        if not body:
            raise InputError(f"{path} has a header, on line {number}, but no rows of data.")
        if len(names) + 1 == Counter(len(row) for _, row in body).most_common(1)[0][0] and any(
            row[-1] for _, row in body
        ):
            names = ["", *names]  # R gives its row names no header
        sample = [(row + [""] * len(names))[: len(names)] for _, row in body]
        return cls(
            path, separator, names, sample, chain((line for line in head if line[0] >= body[0][0]), lines), quoted
        )

    def rows(self, lines: Iterable[Line] | None = None) -> Iterator[Row]:
        """Each with a cell per name, and without comments, footnotes or totals."""
        width = len(self.names)
        for number, row in split(self.lines if lines is None else lines, self.separator, self.path, self.quoted):
            first, *rest = [cell for cell in row if cell]
            if is_total(first) or (not rest and width > 1 and is_note(first)):
                continue
            if len(row) < width and not any(self.names[len(row) :]):
                row += [""] * (width - len(row))
            if len(row) < width or any(row[width:]):
                raise InputError(
                    f"Line {number} of {self.path} has {len(row):,} cells, but the header has {width:,}. "
                    "The file may be cut short, or a cell may hold the separator without quotes."
                )
            yield number, row[:width]

    def frame(self) -> pd.DataFrame:
        """Every cell as text, indexed by line. Columns with neither a name nor a value are dropped."""
        rows = dict(self.rows())
        if not rows:
            raise InputError(f"{self.path} has a header but no rows of data.")
        table = pd.DataFrame(list(rows.values()), list(rows), self.names, dtype=object)
        return table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]


def is_note(cell: str) -> bool:
    """Whether a cell, alone in its row, reads as prose and not as an id."""
    return cell[0] in "#*" or ": " in cell or cell.count(" ") > 1


def is_total(cell: str) -> bool:
    return bool(_FOOTER.fullmatch(cell))


def require_distinct(names: pd.Index, problem: str) -> None:
    if not names.is_unique:
        raise InputError(f"{problem} {listing(map(repr, names[names.duplicated()].unique()))}. Give each its own.")


def numbered(names: pd.Index) -> pd.Index:
    """The second of a name as name#2, and so on."""
    while not names.is_unique:
        copies = pd.Series(0, names).groupby(level=0).cumcount()
        names = pd.Index([f"{name}#{copy + 1}" if copy else name for name, copy in copies.items()], name=names.name)
    return names


def _is_numbering(names: list[str]) -> bool:
    """Whether a few decimals among words are names, such as the sample 12.1."""
    numeric, missing = cells.look_numeric(cells.text_array(names[1:]))
    return bool(numeric.sum() < 0.1 * (~missing).sum())


def _head(lines: Iterator[Line]) -> tuple[list[Line], list[Line]]:
    """The first lines that are neither blank nor comments, not ending inside quotes; and the comments above them."""
    head: list[Line] = []
    comments: list[Line] = []
    size = quotes = 0
    for number, line in lines:
        if quotes % 2 == 0 and _BLANK.fullmatch(line):
            continue
        if line.startswith(("#", '"#')) and len(head) < 2 and quotes % 2 == 0:
            comments = [(number, line)]
            continue
        head.append((number, line))
        size, quotes = size + len(line), quotes + line.count('"')
        enough = len(head) >= _HEAD_LINES or (len(head) >= _FEWEST_HEAD_LINES and size > _HEAD_CHARACTERS)
        if (enough and quotes % 2 == 0) or len(head) > 2 * _HEAD_LINES:
            break
    return head, comments


def _separator(lines: list[str], quoted: bool) -> str:
    """The character that divides the most lines into the same number of cells."""
    text = "\n".join(lines)
    unquoted = (re.sub(r'"[^"]*"', "x", text) if quoted else text).split("\n")
    regular = {}
    for separator in _SEPARATORS:
        counts = [line.count(separator) for line in unquoted]
        usual, often = max(Counter(counts).items(), key=lambda item: item[::-1])
        first = next((count for count in counts if count >= max(usual - 1, 1)), 0)
        regular[separator] = (often + (first == usual - 1)) * bool(usual)
    best = max(regular, key=regular.__getitem__)
    return best if regular[best] or not all(" " in line.strip() for line in unquoted) else " "


def _header_place(rows: list[list[str]]) -> int:
    """Titles and notes above a table fill fewer of its columns than its header does."""
    filled = np.array([sum(map(bool, row)) for row in rows])
    width = len({place for row in rows for place, cell in enumerate(row) if cell})
    wide = np.flatnonzero(filled > width / 2)
    place = int(wide[0]) if len(wide) else int(filled.argmax())

    def has_numbers(row: list[str]) -> bool:
        return bool(cells.look_numeric(cells.text_array(row))[0].any())

    # Above a header of two cells, an unnamed first column leaves one.
    if place and width == 2 and rows[place - 1][0] == "" and has_numbers(rows[place]):
        return place - 1
    while place + 2 < len(rows) and filled[place] < filled[place + 1] + (rows[place + 1][0] == ""):
        following = rows[place + 1]
        gaps = cells.look_numeric(cells.text_array(following[1:]))[1]
        if has_numbers(following) or gaps.any() or not has_numbers(rows[place + 2]):
            break
        place += 1
    return place


def find_column(names: Any, wanted: Any, where: object) -> Any:
    """The column called `wanted`, in any letter case and with any spacing."""
    names = list(names)
    found = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted)]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        raise InputError(f"{where} has {problem} named {wanted!r}; it has {listing(found or names, 15)}.")
    return found[0]


def key(name: Any) -> str:
    return re.sub(r"[\s_.-]+", "", str(name)).casefold()
