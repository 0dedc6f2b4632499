"""Gnocchi, Mistral and Magnum, where their cleanup or their listings are out of the ordinary."""

from pathlib import Path

import pytest

from pacenote.errors import PacenoteError

WORKBOOK = str(Path(__file__).with_name("tasks") / "templates/workbook.yaml")
EXECUTE = "MistralExecutions.create_execution_from_workbook"
TEMPLATE = {"coe": "kubernetes", "image_id": "cirros", "external_network_id": "public"}


def only_error(run):
    (group,) = run.workloads[0].summary.errors
    return group.messages[0][0]


@pytest.mark.group("gnocchi")
def test_metrics_are_listed_and_emptied_past_the_first_page(pacenote, footprint):
    pacenote.plugin("""
        from pacenote.openstack.scenario import OpenStackScenario, configure

        @configure("Test.many_metrics", services=["gnocchi"])
        class ManyMetrics(OpenStackScenario):
            def run(self):
                gnocchi = self.clients.gnocchi
                body = {"archive_policy_name": "low"}
                resource = gnocchi.send("POST", "/resource/generic", {"id": "rack"})["id"]
                for n in range(55):  # past the ledger. Users cannot list those without a resource
                    gnocchi.send("POST", "/metric", body)
                    named = {"name": str(n), "resource_id": resource}
                    gnocchi.send("POST", "/metric", body | named)
                counts = [len(gnocchi.list_metrics(limit)) for limit in (None, 3, 52)]
                assert counts == [55, 3, 52], counts
    """)
    pacenote.start({"scenario": {"Test.many_metrics": {}}}, env={"OS_CLOUD": "lab-admin"})


@pytest.mark.group("mistral")
def test_an_endless_workflow_and_its_workbooks_parts_leave_an_existing_project(pacenote, footprint):
    pacenote.write(pacenote.home / "pacenote.conf", "[openstack]\nmistral_execution_timeout = 2\n")
    arguments = {"definition": WORKBOOK, "workflow_name": "without_end"}
    pacenote.start({"scenario": {EXECUTE: arguments}}, env={"OS_CLOUD": "lab-user"}, code=2)
    assert "is RUNNING" in only_error(pacenote.last_run())
    assert footprint.ids("mistral.execution")


@pytest.mark.group("mistral")
def test_a_workflow_that_fails_or_is_missing(run_task, user_env, footprint, tmp_path):
    (given := tmp_path / "input.json").write_text('{"whom": "nobody"}')
    arguments = {"definition": WORKBOOK, "workflow_name": "with_checks", "wf_input": str(given)}
    assert "is ERROR" in only_error(run_task({"scenario": {EXECUTE: arguments}}, env=user_env))
    with pytest.raises(PacenoteError, match="Did you mean 'welcome'"):
        run_task({"scenario": {EXECUTE: {**arguments, "workflow_name": "welcom"}}}, env=user_env)


@pytest.mark.group("magnum")
def test_a_cluster_keeps_its_templates_labels_and_a_failed_one_is_deleted(
    run_task, user_env, footprint
):
    task = {
        "scenario": {"MagnumClusters.create_and_list_clusters": {"node_count": 1}},
        "contexts": {"cluster_templates": {**TEMPLATE, "labels": "lab_fail=No room"}},
    }
    assert "is CREATE_FAILED: No room." in only_error(run_task(task, env=user_env))


def test_what_the_cloud_or_the_account_lacks_is_skipped(run_task, user_env):
    elsewhere = {"api_versions": {"trove": {"service_type": "database"}}}
    workloads = [
        {"scenario": {"NovaFlavors.list_flavors": {}}},
        {"scenario": {"NovaFlavors.list_flavors": {}}, "contexts": elsewhere},
        {"scenario": {"KeystoneBasic.create_user": {}}},
    ]
    task = {"version": 2, "title": "t", "subtasks": [{"title": "t", "workloads": workloads}]}
    run = run_task(task, env=user_env, skip_unavailable=True)
    assert run.passed and [each.position for each in run.task.skipped] == [1, 2]
