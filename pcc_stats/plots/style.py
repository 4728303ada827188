"""What all figures have in common."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, VERMILION, GREY = COLOURS[0], COLOURS[1], "#666666"
RISK_COLOURS = {"low risk": BLUE, "high risk": VERMILION}
_LONGEST_LABEL = 52
_SPELLINGS = {
    "auc": "AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "_sd": "_SD",
    "uno_": "Uno's_",
    "brier": "Brier_score",
    "observed_": "observed/",
    "false_": "false-",
    "conf_low": "lower_limit",
    "conf_high": "upper_limit",
    "p_value": "p-value",
    "log_rank": "log-rank",
}


_off_screen: ContextVar[bool] = ContextVar("off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """Inside, new figures are unknown to pyplot, which would open a window or show them in a notebook."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def axes(ax: "Axes | None", width: float = 6.4, height: float = 4.4) -> "Axes":
    if ax is None and _off_screen.get():
        from matplotlib.figure import Figure

        ax = Figure(figsize=(width, height), layout="constrained").subplots()
    elif ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour(place: int, start: int = 0) -> str:
    return COLOURS[(start + place) % len(COLOURS)]


def legend_beside(ax: "Axes", handles: list[Any], names: Iterable[object]) -> None:
    ax.legend(
        handles,
        [label(name) for name in names],
        frameon=False,
        fontsize=9,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )


def literal(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def label(text: object) -> str:
    """As `literal`, but short enough to leave the axes their room."""
    text = str(text)
    return literal(text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 16]}…{text[-15:]}")


def metric_name(metric: str) -> str:
    """As a reader would write it."""
    for plain, proper in _SPELLINGS.items():
        metric = metric.replace(plain, proper)
    return (metric[:1].upper() + metric[1:]).replace("_", " ")


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
