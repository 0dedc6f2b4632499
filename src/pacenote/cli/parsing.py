"""Click's commands, taught what scripts written for argparse expect, and loaded on demand."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from pacenote.errors import suggest


class ListOption(click.Option):
    """An option that takes every word up to the next option, and may be repeated too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "multiple": True})


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for each in self.params if isinstance(each, ListOption) for flag in each.opts}
        spread: list[str] = []
        flag = None
        for word in args:
            if word.startswith("-"):
                flag = word if word in flags else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        try:
            return super().parse_args(ctx, spread)
        except click.NoSuchOption as error:
            root, name = ctx.find_root(), error.option_name
            if not any(name in each.opts for each in root.command.params):
                raise
            words = ctx.command_path.removeprefix(root.command_path)
            example = f"{root.command_path} {name} ...{words} ..."
            raise click.UsageError(f"{name} comes before the command: {example}", ctx) from None


class CommandGroup(click.Group):
    """``lazy`` leads from a command's name to the module that defines it."""

    command_class = Command

    def __init__(self, *args: Any, lazy: Mapping[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy = lazy or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *self.lazy]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("_", "-")
        if name not in self.lazy:
            return self.commands.get(name)
        defined = vars(import_module(self.lazy[name])).values()
        return {each.name: each for each in defined if isinstance(each, click.Command)}[name]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name)):
            ctx.fail(f"No such command {name!r}. {suggest(name, self.list_commands(ctx))}".strip())
        return super().resolve_command(ctx, args)
