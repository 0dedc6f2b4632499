"""Keys in the settings files that nothing declares."""

import pytest

TASK = {"scenario": {"Dummy.dummy": {}}}


def warnings(done):
    return [line for line in done.stderr.splitlines() if line.startswith("WARNING")]


def test_each_unknown_key_is_located_and_has_a_hint(pacenote):
    lines = ["[default]", "# a remark", "Plugin_Timeot: 5", "hook_timeout = 5", "wait_seconds = 1"]
    lines += ["[opnstack]", "nova_server_boot_timeout = 9", "[ray]", "qqq = hunter2"]
    file = pacenote.write(pacenote.home / "pacenote.conf", "")
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    expected = [
        (3, "Did you mean 'plugin_timeout'?"),
        (5, "It belongs in [ray]."),
        (7, "Did you mean 'openstack'?"),
        (9, "'plugin settings' lists them all."),
    ]
    for done in (pacenote.start(TASK), pacenote("plugin", "settings")):
        for found, (line, hint) in zip(warnings(done), expected, strict=True):
            assert found.startswith(f"WARNING: {file}:{line}: ")
            assert found.endswith(hint)
        assert "hunter2" not in done.output


@pytest.mark.parametrize(("name", "count"), [("rally.conf", 0), ("ci.conf", 1)])
def test_rallys_file_may_have_keys_of_its_own(pacenote, name, count):
    pacenote.write(name, "[database]\nmax_retries = 3\n")
    assert len(warnings(pacenote("--config-file", name, "plugin", "settings"))) == count


def test_keys_of_plugins_are_known_and_only_the_first_run_looks_for_them(pacenote):
    pacenote.plugin("""
        from pacenote.settings import Setting
        from rally.common import cfg

        Setting("mine", "depth", 1, "How deep.")
        cfg.CONF.register_opts([cfg.IntOpt("max-width")], "mine")
    """)
    pacenote.write("site/idle-1.dist-info/METADATA", "Name: idle\nVersion: 1\n")
    pacenote.write("site/idle-1.dist-info/entry_points.txt", "[pacenote.plugins]\nidle = idle")
    pacenote.write(
        "site/idle.py",
        """
        from pacenote.settings import Setting

        print("idle is imported")
        Setting("idle", "height", 1, "How high.")
        """,
    )
    pacenote.write(
        pacenote.home / "pacenote.conf", "[mine]\ndepth=2\nmax_width=2\n[idle]\nheight=2"
    )
    words = ("task", "validate", pacenote.write("task.json", TASK))
    runs = [pacenote(*words, env={"PYTHONPATH": str(pacenote.folder / "site")}) for _ in range(2)]
    assert [warnings(done) for done in runs] == [[], []]
    assert ["idle is imported" in done.stdout for done in runs] == [True, False]
