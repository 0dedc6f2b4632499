"""Records as they may be stored and shown: without secrets, and with their names intact."""

from msgspec.structs import replace

from pacenote._core.masking import mask, mask_data, mask_name
from pacenote._core.records.ledger import Entry
from pacenote._core.records.results import TaskResult
from pacenote._core.records.stories import Story
from pacenote._core.records.task import Hook, MixEntry, Workload, unused_name


def masked_task(task: TaskResult, scenarios: set[str]) -> TaskResult:
    """:param scenarios: the names of its scenarios, which serve as titles where none is given"""
    scenarios = scenarios | {each.workload.scenario for each in task.skipped}
    return replace(
        task,
        skipped=tuple(
            replace(each, workload=masked_workload(each.workload), reason=mask(each.reason))
            for each in task.skipped
        ),
        title=mask(task.title),
        description=mask(task.description),
        source=mask_name(task.source),
        tags=tuple(map(mask_name, task.tags)),
        labels=mask_data(task.labels, names=True),
        targets={name: mask_data(each, names=True) for name, each in task.targets.items()},
        subtasks=tuple(
            replace(
                each,
                title=each.title if each.title in scenarios else mask(each.title),
                description=mask(each.description),
                tags=tuple(map(mask_name, each.tags)),
                group=mask_name(each.group),
            )
            for each in task.subtasks
        ),
    )


def masked_workload(workload: Workload) -> Workload:
    return replace(
        workload,
        args=mask_data(workload.args),
        description=mask(workload.description),
        runner_config=mask_data(workload.runner_config),
        contexts={name: mask_data(config) for name, config in workload.contexts.items()},
        sla={name: mask_data(config) for name, config in workload.sla.items()},
        hooks=tuple(map(masked_hook, workload.hooks)),
        mix=tuple(
            replace(
                entry,
                args=mask_data(entry.args),
                sla={name: mask_data(config) for name, config in entry.sla.items()},
            )
            for entry in workload.mix
        ),
    )


def with_masked_entry_names(workload: Workload) -> Workload:
    """Done once, before any result is filed under those names. They stay distinct."""
    mix: dict[str, MixEntry] = {}
    for entry in workload.mix:
        name = unused_name(mask_name(entry.name), mix)
        mix[name] = replace(entry, name=name)
    return replace(workload, mix=tuple(mix.values()))


def masked_hook(hook: Hook) -> Hook:
    return replace(
        hook,
        action_config=mask_data(hook.action_config),
        trigger_config=mask_data(hook.trigger_config),
        description=mask(hook.description),
    )


def masked_entry(entry: Entry) -> Entry:
    """For showing. The ledger itself must keep the name and the id."""
    data = mask_data(entry.data, names=True)
    name, id_ = mask_name(entry.name), mask_name(entry.id)
    return replace(entry, name=name, id=id_, data=data, private_data={})


def masked_story(story: Story) -> Story:
    """For one that comes from a file."""
    names = ("entry", "error_type", "where", "user", "project", "trace_id")
    return replace(
        story,
        **{name: mask_name(getattr(story, name)) for name in names},
        error=mask(story.error),
        values=mask_data(story.values),
        actions=tuple(replace(each, name=mask_name(each.name)) for each in story.actions),
        requests=tuple(
            replace(
                each,
                method=mask_name(each.method),
                url=mask_name(each.url),
                name=mask_name(each.name),
                request_id=mask_name(each.request_id),
                body=mask(each.body),
            )
            for each in story.requests
        ),
        waits=tuple(
            replace(
                each,
                goal=mask(each.goal),
                states=tuple(replace(state, name=mask(state.name)) for state in each.states),
            )
            for each in story.waits
        ),
    )
