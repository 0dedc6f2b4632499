"""An SLA that is written for Rally gives the verdict that it gives there."""

SLAS = """
    from rally.task import sla

    class Counting(sla.SLA):
        CONFIG_SCHEMA = {"type": "integer"}
        count = 0

        def add_iteration(self, iteration):
            self.count += 1
            return True

        def details(self):
            return f"{self.count} ran"

    @sla.configure(name="at_least")
    class AtLeast(Counting):
        def result(self):
            self.success = self.count >= self.criterion_value
            return super().result()

    @sla.configure(name="at_most")
    class AtMost(Counting):
        def result(self):
            return sla._format_result("at_most", self.count <= self.criterion_value, "its own")
"""


def test_an_sla_may_decide_in_result(pacenote):
    pacenote.plugin(SLAS)
    pacenote.start({"scenario": {"Dummy.dummy": {}}, "sla": {"at_least": 5, "at_most": 5}}, code=2)
    criteria = pacenote.last_run().workloads[0].criteria
    assert [(each.success, each.detail) for each in criteria[:2]] == [
        (False, "1 ran"),
        (True, "its own"),
    ]
