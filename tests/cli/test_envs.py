"""The env and deployment commands."""

import json

SECRET = "hunter2-hunter2"
SPEC = {"shed": {"username": "ann", "password": SECRET, "hmac_key": SECRET[::-1]}}


def test_credentials_are_kept_but_never_shown(cli):
    cli.write("spec.json", SPEC)
    outputs = [cli("-d", "env", "create", "--name", "lab", "--spec", "spec.json")]
    for words in ("env show", "env show --json", "env list --json", "deployment show"):
        outputs.append(cli(*words.split()))
    outputs.append(cli("deployment", "config", "--deployment", "lab"))
    assert json.loads(outputs[-1].stdout)["shed"]["username"] == "ann"
    assert all("***" in done.stdout for done in outputs)
    cli.write("down", "")
    outputs += [cli("env", "check", code=1), cli("deployment", "check", code=1)]
    assert "refused ***" in outputs[-1].stdout
    assert not any(text in done.output for done in outputs for text in (SECRET, SECRET[::-1]))
    [file] = (cli.home / "envs").iterdir()
    assert SECRET in file.read_text()


def test_an_env_from_its_creation_to_its_deletion(cli, rows):
    cli("env", "create", "-n", "first", "-d", "words", "-e", '{"a": 1}')
    cli("env", "create", "--name", "first", code=1)
    cli("env", "create", "--name", "lab", "--from-sysenv", "--no-use", env={"SHED_PASSWORD": "x"})
    assert [row["default"] for row in rows(cli("env", "list").stdout)] == ["", "*"]
    assert json.loads(cli("env", "show", "--json").stdout)["extras"] == {"a": 1}
    cli("env", "use", "lap", code=203)
    cli("env", "use", "--env", "lab")
    assert "shelf" in cli("env", "info").stdout
    cli("env", "delete", code=1)
    cli("env", "destroy")
    assert (cli.folder / "destroyed").exists()
    assert "destroyed" in cli.start({"scenario": {"Dummy.dummy": {}}}, code=1).stderr
    cli("deployment", "recreate")
    cli("env", "check")
    cli("env", "delete", "--force", "lab")
    assert [row["name"] for row in rows(cli("deployment", "list").stdout)] == ["first"]


def test_variables_that_do_not_work_make_no_empty_env(cli):
    words = ("deployment", "create", "--fromenv", "--name", "lab")
    assert "Refused." in cli(*words, env={"SHED_PASSWORD": "wrong"}, code=1).stderr
    assert "no platform" in cli(*words).stderr


def test_a_mistake_in_a_spec_is_located(cli):
    cli.write("spec.yaml", "'!description': fine\nshet: {}\n")
    error = cli("env", "create", "--name", "lab", "--spec", "spec.yaml", code=1).stderr
    assert error.startswith("spec.yaml:2")
    assert "existing@shed" in error
