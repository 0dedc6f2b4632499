"""The options of a Rally plugin have the values that oslo.config gives them."""

import json

import pytest

TASK = {"Shop.buy": [{}]}


def shop(pacenote, options, conf, body="pass"):
    pacenote.write(pacenote.home / "pacenote.conf", conf)
    pacenote.plugin(f"""
        import json
        from rally.common import cfg
        from rally.common.cfg import *
        from rally.task import context, scenario

        CONF.register_opts([{options}], "shop")

        @context.configure(name="till", order=1)
        class Till(context.Context):
            def setup(self):
                raise RuntimeError(f"closed to {{CONF.shop.db_login}} {{CONF.shop.admin_password}}")

            def cleanup(self):
                pass

        @scenario.configure(name="Shop.buy")
        class Buy(scenario.Scenario):
            def run(self):
                {body}
    """)


@pytest.mark.parametrize("workload", [{}, {"context": {"till": {}}}], ids=["worker", "context"])
def test_secrets_are_masked(pacenote, workload):
    shop(
        pacenote,
        'StrOpt("db_login", secret=True), StrOpt("admin_password"), ListOpt("pins", secret=True)',
        "[shop]\ndb_login = Tr0ub$$one\npins = Tr0ub-a, Tr0ub-b",
        "raise RuntimeError('closed to %s %s %s' % tuple(CONF.shop.values()))",
    )
    env = {"OS_SHOP__ADMIN_PASSWORD": "Tr0ub"}
    outputs = [
        pacenote.start({"Shop.buy": [workload]}, env=env, code=None).output,
        pacenote("task", "report", "--json").output,
        pacenote("plugin", "settings", "shop", env=env).output,
        pacenote("plugin", "settings", "shop", "--json", env=env).output,
    ]
    assert "closed to *** ***" in outputs[1]
    assert not [each for each in outputs if "Tr0ub" in each or "$one" in each]


def test_values_and_their_listing(pacenote):
    options = """StrOpt("base", default="http://h"), StrOpt("url"), StrOpt("price"),
        IntOpt("envo", default=1), IntOpt("new", deprecated_name="old-name"), StrOpt("unset"),
        IntOpt("moved", deprecated_group="past"), MultiStrOpt("hosts", default=["a"]),
        IntOpt("both", deprecated_opts=[DeprecatedOpt("was")]),
        DictOpt("map", default={"a": "$new"}),
        FloatOpt("ratio", default="$envo"), StrOpt("Size", dest="size")"""
    conf = "[past]\nmoved = 9\n[shop]\nurl = ${shop.base}/v$envo\nprice = $$5 \\$6 $7\nenvo = 2\n"
    conf += 'old_name = 7\nhosts = x\nhosts = $base\nboth = 1\nwas = 2\nsize = 5"'
    body = "assert 'url' in CONF.shop and 'no' not in CONF.shop and CONF.debug is False; "
    shop(pacenote, options, conf, body + "json.dump(dict(CONF.shop), open('seen', 'w'))")
    expected = {"base": "http://h", "url": "http://h/v5", "price": "$5 $6 $7", "envo": 5, "new": 7}
    expected |= {"unset": None, "moved": 9, "hosts": ["x", "http://h"], "both": 1}
    expected |= {"map": {"a": "7"}, "ratio": 5.0, "size": '5"'}
    env = {"OS_SHOP__ENVO": "5"}
    assert "WARNING" not in pacenote.start(TASK, env=env).stderr
    assert json.loads((pacenote.folder / "seen").read_text()) == expected

    listing = pacenote("plugin", "settings", "shop", env=env).stdout
    assert "Set in OS_SHOP__ENVO." in listing
    pacenote.write(pacenote.home / "pacenote.conf", listing)
    listed = json.loads(pacenote("plugin", "settings", "shop", "--json").stdout)
    assert {each["name"]: each["value"] for each in listed} == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("url = $url", "[shop] url refers to $url, which leads back to it."),
        ("pin = x$Tr0ub", "[shop] pin refers to a name, which is not an option."),
        ("pin = Tr0ub", "[shop] pin is '***'."),
    ],
)
def test_a_bad_value_is_located(pacenote, line, message):
    shop(pacenote, 'StrOpt("url"), IntOpt("pin", secret=True)', f"[shop]\n{line}")
    output = pacenote("plugin", "settings", "shop", code=None).output
    assert f"pacenote.conf: {message}" in output
    assert "Tr0ub" not in output
