"""One subcommand for each network."""

import click

from training.disc_finder.command import disc_finder
from training.known import known
from training.normal_rims import normal_rims
from training.outlines.command import outlines
from training.side.command import side
from training.signs.command import signs

main = click.Group(
    commands=[disc_finder, known, normal_rims, outlines, side, signs],
    help="Train the networks that ship in glaucolab, on a CPU. Needs the extra `training`.",
)

if __name__ == "__main__":
    main()
