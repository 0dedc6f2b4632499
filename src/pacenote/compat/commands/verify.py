"""``pacenote verify``, which only says why it is missing."""

import click

from pacenote.errors import PacenoteError


@click.command(
    hidden=True,
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
def verify() -> None:
    raise PacenoteError(
        "Pacenote has no 'verify': it does not install or run Tempest.",
        hint="Run Tempest itself ('tempest run'), or keep Rally for that.",
    )
