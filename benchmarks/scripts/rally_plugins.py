"""Plugins that both Rally and Pacenote run."""

from rally.task import context, scenario


@scenario.configure(name="Bench.nothing")
class Nothing(scenario.Scenario):
    def run(self):
        """Do nothing."""


@context.configure(name="crowd", order=100)
class Crowd(context.Context):
    """That many users, each in a project of its own, shaped like those of a cloud."""

    CONFIG_SCHEMA = {"type": "integer"}

    def setup(self):
        numbers = range(self.config)
        self.context["tenants"] = {str(n): {"id": str(n), "name": f"project-{n}"} for n in numbers}
        self.context["users"] = [
            {
                "id": f"user-{n}",
                "tenant_id": str(n),
                "credential": {"username": f"user-{n}", "project_name": f"project-{n}"},
            }
            for n in numbers
        ]

    def cleanup(self):
        pass
