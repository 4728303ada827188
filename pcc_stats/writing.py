"""Writing files: never half of one, and never a formula where the user had text."""

import csv
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from uuid import uuid4

import pandas as pd

from pcc_stats.errors import InputError
from pcc_stats.readers.source import as_path

# A lone sign, as for receptor status, is harmless.
_FORMULA = re.compile(r"[\t\r]|\s*([=@]|[-+].)", re.DOTALL)


@contextmanager
def atomically(path: Any) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = as_path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run gets an apostrophe in front. All text is quoted, lest a semicolon divide it."""
    cells = table.astype(object).map(_as_text).rename(columns=_as_text)
    return cells.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
