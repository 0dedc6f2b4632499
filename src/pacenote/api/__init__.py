"""All that the command line does, from Python.

::

    from pacenote import api

    run = api.run_task("task.yaml", args={"times": 100})
    print(run.passed, run.workloads[0].summary.duration.p95)
    seconds = run.samples(0).column("duration")  # a NumPy array

Each function imports the engine, NumPy or the plugins only if it needs them.
"""

from pacenote._core.engine.control import Control
from pacenote._core.engine.observer import LoadProgress, Observer
from pacenote._core.engine.refusal import store_refusal
from pacenote._core.records.cleanup import Pruned, Sweep, SweptTask, TaskCleanup
from pacenote._core.records.results import Criterion, Stats, Summary, TaskResult, WorkloadResult
from pacenote._core.records.stories import Story
from pacenote._core.store import Run
from pacenote.api._cleaning import clean_up, sweep
from pacenote.api._envs import (
    EnvCleanup,
    EnvInfo,
    check_env,
    clean_up_env,
    create_env,
    current_env,
    delete_env,
    destroy_env,
    get_env,
    inspect_env,
    list_envs,
    recreate_env,
    use_env,
)
from pacenote.api._installation import (
    SettingInfo,
    describe_plugin,
    list_settings,
    load_plugins,
    plugin_reference,
    task_schema,
    write_demo,
)
from pacenote.api._reporting import compare, export, find_runs, format_comparison, trends
from pacenote.api._running import check_task, restart_task, run_task, template_args
from pacenote.api._stored import (
    abort_task,
    current_task,
    delete_task,
    get_task,
    import_tasks,
    list_tasks,
    load_run,
    prune_tasks,
    use_task,
)

__all__ = [
    "Control",
    "Criterion",
    "EnvCleanup",
    "EnvInfo",
    "LoadProgress",
    "Observer",
    "Pruned",
    "Run",
    "SettingInfo",
    "Stats",
    "Story",
    "Summary",
    "Sweep",
    "SweptTask",
    "TaskCleanup",
    "TaskResult",
    "WorkloadResult",
    "abort_task",
    "check_env",
    "check_task",
    "clean_up",
    "clean_up_env",
    "compare",
    "create_env",
    "current_env",
    "current_task",
    "delete_env",
    "delete_task",
    "describe_plugin",
    "destroy_env",
    "export",
    "find_runs",
    "format_comparison",
    "get_env",
    "get_task",
    "import_tasks",
    "inspect_env",
    "list_envs",
    "list_settings",
    "list_tasks",
    "load_plugins",
    "load_run",
    "plugin_reference",
    "prune_tasks",
    "recreate_env",
    "restart_task",
    "run_task",
    "store_refusal",
    "sweep",
    "task_schema",
    "template_args",
    "trends",
    "use_env",
    "use_task",
    "write_demo",
]
