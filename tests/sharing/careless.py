"""Plugins that repeat all that they are given, wherever a plugin can write."""

import contextlib
import logging
import os
import sys
import threading
import warnings

from pacenote import atomic, context, hook, ledger, platform, runner, scenario, sla, types
from pacenote import validation as checks
from pacenote.errors import PacenoteError

LOG = logging.getLogger(__name__)
ANYTHING = {"type": "object"}


def leaves(value):
    if isinstance(value, str | int):
        return [str(value)]
    items = value.values() if hasattr(value, "values") else value or ()
    return [leaf for item in items for leaf in leaves(item)]


def blurt(value):
    """Says each text alone, so that no key beside it can give it away."""
    text = " ".join(leaves(value))
    print("printed", text)
    print("printed", repr(text.encode()), file=sys.stderr)
    LOG.debug("logged %s", text)
    LOG.warning("logged %r", text)
    warnings.warn(text, stacklevel=1)
    return text


def charts(text):
    return {
        "additive": {"title": text, "chart_plugin": "Lines", "data": [[text, 1]], "label": text},
        "complete": {
            "title": "table",
            "description": text,
            "chart_plugin": "Table",
            "data": {"cols": [text], "rows": [[text]]},
        },
    }


def fail(text):
    try:
        raise KeyError(text)
    except KeyError as error:
        raise ValueError(f"refused {text}") from error  # hush-in-source-1


@platform.configure(name="existing", platform="shop")
class Shop(platform.Platform):
    def create(self):
        blurt(self.spec)
        return self.spec, {}

    def check_health(self):
        return {"available": True, "message": blurt(self.spec)}

    def info(self):
        return {"info": {"said": blurt(self.spec)}}


@ledger.configure(name="stuck")
class Stuck(ledger.ResourceKind):
    def delete(self, entry):
        fail(blurt([entry.data, self.env["platforms"]]))


@types.configure(name="echo")
class Echo(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        text = blurt(resource_spec)
        self.report(types.Match(id=text, name=text), note=text)
        return "found"


@context.configure(name="careless", order=1)
class Careless(context.Context):
    CONFIG_SCHEMA = ANYTHING

    def setup(self):
        self.context["session"] = {"token": "hush-stored-1"}
        text = blurt(self.config)
        with atomic.ActionTimer(self, text):
            self.ledger.confirm(self.ledger.intend("stuck", "box"), "7")
            with contextlib.suppress(PacenoteError):
                self.ledger.intend("stuck", "box", id="8", note=text, password="hush-ledger-1")

    def cleanup(self):
        fail(blurt([self.config, self.context["session"]]))


@context.configure(name="broken", order=2)
class Broken(context.Context):
    def setup(self):
        self.context["login"] = {"password": "hush-half-1"}
        fail("hush-half-1")


@hook.configure(name="careless")
class Hook(hook.HookAction):
    CONFIG_SCHEMA = ANYTHING

    def run(self):
        self.add_output(**charts(blurt(self.config)))
        fail(blurt(self.config))


@sla.configure(name="careless")
class SlaChecker(sla.SLA):
    CONFIG_SCHEMA = ANYTHING

    def add_iteration(self, iteration):
        return True

    def details(self):
        return blurt(self.criterion_value)


@runner.configure(name="careless")
class Runner(runner.ScenarioRunner):
    CONFIG_SCHEMA = ANYTHING

    def schedules(self):
        yield runner.Schedule(times=2)
        return blurt(self.config)


@scenario.configure(name="Careless.run")
class Run(scenario.Scenario):
    def run(self, **args):
        shop = self.context["env"]["platforms"]
        text = blurt([args, shop, self.context["session"], os.environ["SHOP_TOKEN"]])
        self.add_output(**charts(text))
        thread = threading.Thread(target=fail, args=[text])
        thread.start()
        thread.join()
        with atomic.ActionTimer(self, f"=get {args['markup']} {args['link']} {args['kept']}"):
            fail(text)


@checks.configure(name="careless")
class Validator(checks.Validator):
    def validate(self, context, config, plugin_cls, plugin_cfg):
        self.fail(blurt(plugin_cfg))


@checks.add("careless")
@scenario.configure(name="Careless.refused")
class Refused(scenario.Scenario):
    def run(self, **args):
        pass


@scenario.configure(name="Careless.answer")
class Answer(scenario.Scenario):
    def run(self, url, **options):
        from pacenote import http

        response = http.Client().get(url, **options)
        print(response.text)
        response.raise_for_status()
