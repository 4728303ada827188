"""What the package raises and warns about."""

import warnings
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A fit that did not reach a finite optimum."""


class InputWarning(UserWarning):
    """Input that was read, but that its owner should look at."""


class LeakWarning(UserWarning):
    """Genes that seem to have been chosen by the outcomes that now judge them."""


def warn_convergence(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def warn_input(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items as text, with a count of the rest."""
    remaining = iter(items)
    shown = ", ".join(str(item) for item in islice(remaining, most))
    rest = sum(1 for _ in remaining)
    return f"{shown} and {rest:,} more" if rest else shown
