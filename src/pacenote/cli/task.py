"""``pacenote task``. Each command's module is imported only when it is called."""

from pacenote.cli.parsing import CommandGroup

_MODULES = {
    **dict.fromkeys(("start", "validate", "resolve", "restart", "schema"), "pacenote.cli.starting"),
    **dict.fromkeys(
        ("list", "status", "detailed", "sla-check", "use", "abort", "cleanup", "delete"),
        "pacenote.cli.stored_tasks",
    ),
    **dict.fromkeys(("report", "export", "import", "trends", "compare"), "pacenote.cli.reporting"),
    "results": "pacenote.compat.commands.results",
}

task = CommandGroup("task", help="Run tasks and read their results.", lazy=_MODULES)
COMMANDS = {"task": task}
