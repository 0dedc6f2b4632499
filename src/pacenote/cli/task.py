"""``pacenote task``. Each command's module is imported only when it is called."""

from pacenote.cli.parsing import Group

_MODULES = {
    "starting": ("start", "validate", "resolve", "restart", "schema"),
    "runs": ("list", "status", "detailed", "sla-check", "use", "abort", "cleanup", "delete"),
    "reporting": ("report", "results", "export", "import", "trends", "compare"),
}

task = Group(
    "task",
    help="Run tasks and read their results.",
    lazy={name: f"pacenote.cli.{module}" for module, names in _MODULES.items() for name in names},
)

COMMANDS = {"task": task}
