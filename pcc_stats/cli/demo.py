"""The command `demo`."""

from pathlib import Path

import click

_FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def _figure_path(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path:
    if path is None:
        # Nobody chose this name, so it must not replace a file of theirs.
        path, copy = Path("pcc-stats-demo.png"), 1
        while path.exists():
            copy += 1
            path = Path(f"pcc-stats-demo-{copy}.png")
    if path.suffix.lower() not in _FIGURE_SUFFIXES:
        raise click.BadParameter(f"{path} must end in one of {', '.join(_FIGURE_SUFFIXES)}.")
    if not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


@click.command()
@click.option(
    "--figure",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_figure_path,
    help="Where to save the Kaplan-Meier figure: PNG, PDF or SVG.  [default: pcc-stats-demo.png]",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed for the folds.")
@click.option("--jobs", type=click.IntRange(1), help="Threads to use.  [default: all cores]")
def demo(figure: Path, seed: int, jobs: int | None) -> None:
    """Cross-validate five models on the NKI 295 breast-cancer cohort.

    Prints one table of out-of-fold results for the PC-classifier, one SVM, the lasso, the elastic net
    and CoxBoost, and saves their Kaplan-Meier curves. The cohort comes with the extra `data`.
    """
    click.echo("Cross-validating five models. The first run also compiles the core; later ones skip that.", err=True)
    from pcc_stats import datasets, demo
    from pcc_stats.writing import atomically

    cohort = datasets.nki295()
    results = demo.run(cohort, seed, jobs)
    click.echo(demo.describe(cohort, results))
    with atomically(figure) as file:
        demo.draw(results).savefig(file, format=figure.suffix[1:].lower(), dpi=130)
    click.echo(f"\nKaplan-Meier curves saved to {figure}")
