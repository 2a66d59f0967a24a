"""The command line: arguments, printing and exit codes.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from glaucolab import __version__
from glaucolab.cli import analysis, anatomy, models, registry, reviewing, running
from glaucolab.cli.messages import say_error, say_interrupted
from glaucolab.tracking.location import pin_store
from glaucolab.workflows.process import own_messages


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def glaucolab() -> None:
    """Sweep, validate and ship glaucoma classifiers for fundus photographs. For research only.

    \b
    Examples:
      glaucolab predict photos --model builtin --out scores.csv
      glaucolab measure photos --out anatomy.csv
      glaucolab audit photos
      glaucolab run experiment=quick data.path=photos
      glaucolab promote best
      glaucolab predict new_photos --out scores.csv
    """


for _module in (running, analysis, anatomy, registry, models, reviewing):
    for _command in _module.COMMANDS:
        glaucolab.add_command(_command)


@own_messages()
def main() -> None:
    # A notebook passes on its own backend, which Matplotlib refuses where that is not installed.
    os.environ["MPLBACKEND"] = "agg"
    # At its default pace, the collector spends seconds rescanning what the libraries import.
    gc.set_threshold(200_000, 20, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Then open runs are marked KILLED.
    try:
        pin_store()
        glaucolab.main(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt) as interrupt:
        say_interrupted(interrupt)
        if sys.argv[1:2] == ["run"]:
            click.echo("Finished work is kept: the same command goes on from it.", err=True)
        _exit_now(130)
    except Exception as error:
        say_error(error)
        _exit_now(1)
    finally:
        gc.freeze()  # Spares the last collection, a second's work, as the interpreter exits.


def _exit_now(status: int) -> NoReturn:
    """Threads that are still inside compiled code can crash an orderly shutdown."""
    sys.stdout.flush()
    os._exit(status)
