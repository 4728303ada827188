"""The `pcc-stats` command. The library is imported only once a command runs, so that `--help` is quick."""

import re
import sys
import warnings
from typing import Any

import click

from pcc_stats import __version__
from pcc_stats.cli.commands import compare, fit, predict, validate
from pcc_stats.cli.demo import demo
from pcc_stats.errors import InputError

# The library's remedies, as they are spelled in a shell.
_SPELLINGS = {
    r"call ps\.harmonize\(training, new\)": "pass --harmonize",
    r"ps\.harmonize maps other kinds of id": "--harmonize maps other kinds of id",
    r"(columns that the model uses: .*)": r"\1 If this platform does not measure them, fit again with --shared-with.",
    r"make a ps\.bridge .*rank_patients\(\)": "name a cohort of that platform with --bridge",
    r"cohort\.logged\(\)": "--log",
    r"check_scale=False": "--no-scale-check",
    r"Surv\(time, event, cause=\.\.\.\)": "--event-value",
    r"ps\.Surv\(clinical\[\.\.\.\], clinical\[\.\.\.\]\)": "--time and --event, or --label",
    r"((?:time|event) is missing for .*) or leave them out": r"\1, or leave them out with --drop-missing",
    r"genes_in=": "--genes-in=",
    r"\b(decimal|encoding|sheet|id|horizon|positive|folds|sensitivity|groups)=": r"--\1=",
}


def _in_shell_terms(message: object) -> str:
    text = str(message)
    for python, shell in _SPELLINGS.items():
        text = re.sub(python, shell, text)
    return text


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {_in_shell_terms(message)}", err=True
            )
            try:
                return super().invoke(context)
            except (InputError, ModuleNotFoundError) as error:
                raise click.ClickException(_in_shell_terms(error)) from error
            except MemoryError as error:
                raise click.ClickException(f"There is not enough memory: {error}") from error
            except KeyboardInterrupt:
                click.echo("\nInterrupted.", err=True)
                sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[fit, predict, validate, compare, demo],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="pcc-stats")
def main() -> None:
    """Build and validate prognostic gene-expression signatures.

    Results go to standard output; progress and notes to standard error. The exit code is 0 on success,
    1 for bad input, 2 for a bad command line and 130 after Ctrl-C.
    """
