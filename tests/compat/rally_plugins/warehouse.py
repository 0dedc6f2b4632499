"""One plugin of each kind, written as for Rally and with its imports alone."""

import json

from rally import consts, exceptions
from rally.common import broker, cfg, logging, utils, validation
from rally.common.plugin import plugin
from rally.env import platform
from rally.task import atomic, context, exporter, hook, runner, scenario, sla, types
from rally.task import utils as task_utils

LOG = logging.getLogger(__name__)
CONF = cfg.CONF
CONF.register_opts(
    [cfg.IntOpt("shelves", default=1), cfg.FloatOpt("poll_interval", default=0.001)],
    group=cfg.OptGroup("warehouse"),
)


@platform.configure(name="existing", platform="warehouse")
class Warehouse(platform.Platform):
    CONFIG_SCHEMA = {"type": "object", "$schema": consts.JSON_SCHEMA, "required": ["town"]}

    def create(self):
        return {"town": self.spec["town"]}, {}

    def check_health(self):
        return {"available": True}


@validation.add("required_platform", platform="warehouse")
@context.configure(name="shelves", platform="warehouse", order=10)
class Shelves(context.Context):
    CONFIG_SCHEMA = {
        "type": "object",
        "$schema": consts.JSON_SCHEMA,
        "properties": {"height": {"type": "number", "minimum": 0, "exclusiveMinimum": True}},
        "additionalProperties": False,
    }
    DEFAULT_CONFIG = {"height": 2}

    @logging.log_task_wrapper(LOG.warning, "Put up %(what)s", what="shelves")
    def setup(self):
        shelves = self.context["shelves"] = []

        def put_up(cache, number):
            shelves.append(utils.Struct(id=number, name=f"shelf-{number}"))

        broker.run(lambda queue: queue.extend(range(CONF.warehouse.shelves)), put_up, 2)
        if len(shelves) < 2:
            raise exceptions.ContextSetupFailure(ctx_name=self.get_name(), msg="too few")

    def cleanup(self):
        with logging.ExceptionLogger(LOG, "A shelf is stuck"):
            raise OSError


@plugin.configure(name="shelf")
class Shelf(types.ResourceType):
    def pre_process(self, resource_spec, config):
        try:
            return types.obj_from_name(resource_spec, self._context["shelves"], "shelf").id
        except exceptions.InvalidScenarioArgument:
            return -1


@validation.configure(name="even")
class Even(validation.Validator):
    def __init__(self, param_name):
        super().__init__()
        self.param_name = param_name

    def validate(self, context, config, plugin_cls, plugin_cfg):
        if config["args"][self.param_name] % 2:
            self.fail("Boxes come in pairs.")


@types.convert(shelf={"type": "shelf"}, spare={"type": "shelf"})
@validation.add("even", param_name="boxes")
@validation.add("number", param_name="boxes", minval=2, integer_only=True)
@scenario.configure(name="Warehouse.store", platform="warehouse", context={"shelves@warehouse": {}})
class Store(scenario.Scenario):
    @atomic.action_timer("warehouse.wait")
    def _wait(self, box):
        states = iter(["moving", "stored"])
        return task_utils.wait_for_status(
            box,
            ready_statuses=["stored"],
            update_resource=lambda box: {**box, "status": next(states)},
            check_interval=CONF.warehouse.poll_interval,
        )

    def run(self, boxes, shelf, spare):
        self.assertEqual((shelf, spare, CONF.warehouse.shelves), (2, -1, 3))
        self.assertEqual(self.context["env"]["platforms"]["warehouse"]["town"], "Ypres")
        with utils.Timer() as timer:
            self._wait({"name": self.generate_random_name()})
        data = [["seconds", timer.duration()]]
        self.add_output(additive={"title": "Wait", "chart_plugin": "Lines", "data": data})


@sla.configure(name="max_spread")
class MaxSpread(sla.SLA):
    CONFIG_SCHEMA = {"type": "number", "$schema": consts.JSON_SCHEMA7}

    def __init__(self, criterion_value):
        super().__init__(criterion_value)
        self.durations = []

    def add_iteration(self, iteration):
        if not iteration.get("error"):
            self.durations.append(iteration["duration"])
            self.success = max(self.durations) - min(self.durations) <= self.criterion_value
        return self.success

    def merge(self, other):
        self.durations += other.durations

    def details(self):
        return f"{self.status()} on {len(self.durations)}"


@hook.configure(name="alarm")
class Alarm(hook.HookAction):
    CONFIG_SCHEMA = {"type": "string"}

    def run(self):
        self.set_status(consts.HookStatus.FAILED)


@hook.configure(name="squares")
class Squares(hook.HookTrigger):
    CONFIG_SCHEMA = {"type": "object"}

    def get_listening_event(self):
        return "iteration"

    def on_event(self, event_type, value=None):
        if round(value**0.5) ** 2 == value:
            super().on_event(event_type, value)


@runner.configure(name="dozens")
class Dozens(runner.ScenarioRunner):
    CONFIG_SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}}

    def _run_scenario(self, cls, method_name, context, args):
        for index in range(12 * self.config["count"]):
            if self.aborted.is_set():
                break
            own = runner._get_scenario_context(index, context)
            result = runner._run_scenario_once(cls, method_name, own, args, self.event_queue)
            self._send_result(result)


@exporter.configure(name="tally")
class Tally(exporter.TaskExporter):
    def generate(self):
        counts = [
            len(workload["data"])
            for task in self.tasks_results
            for subtask in task["subtasks"]
            for workload in subtask["workloads"]
        ]
        return {"files": {self.output_destination: json.dumps(counts)}}
