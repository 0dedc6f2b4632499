import pytest

from pacenote._core import taskfile
from pacenote._core.taskfile import limits
from pacenote.errors import UnreadableFile


def args_of(task):
    assert task.problems == ()
    return task.subtasks[0].workloads[0].args


def test_functions_defaults_and_undefined_variables_in_conditions(load_text):
    text = """
{% set times = times or 3 %}
A.b:
- args:
    numbers: [{{ times }}, {{ min(1, 2) }}, {{ max(1, 2) }}, {{ ceil(1.2) }}, {{ round(2.5) }}]
    fallback: {{ a.b | default("x") }}{{ "y" if a }}
    taken: {% if a or a.b or a == 1 or a > 1 or "x" in a %}1{% else %}0{% endif %}
"""
    assert args_of(load_text(text)) == {"numbers": [3, 1, 2, 2, 2], "fallback": "x", "taken": 0}


def test_values_read_back_as_they_were_given(load_text):
    args = {
        "a": {"x": None, "y": "é😀'"},
        "b": ["\\d", 1e-05],
        "c": None,
        "d": 'say "<hi>"\n',
        "e": True,
    }
    text = "A.b: [args: {a: {{a}}, b: {{b}}, c: {{c}}, d: {{d | tojson}}, e: {{e}} }]"
    assert args_of(load_text(text, args)) == args


def test_arguments_print_as_typed_and_compute_as_read(load_text):
    args = taskfile.template_args("{v: 22.10, n: 007, c: no, m: {c: no}}", None)
    text = """A.b: [args: {text: "{{ v }} {{ n }} {{ c }}", sum: {{ n + 1 }},
        tests: {{ [c is false, not c] }}, json: {{ m | tojson }} }]"""
    expected = {"text": "22.10 007 no", "sum": 8, "tests": [True, True], "json": {"c": False}}
    assert args_of(load_text(text, args)) == expected


def test_every_missing_variable_is_reported_with_its_line(load_text):
    with pytest.raises(UnreadableFile) as caught:
        load_text(
            "{{ imgae }}\n{% for x in xs %}{% endfor %}\n{{ [image.id] }}\n{{ min(1, n) }}",
            {"image": {}},
        )
    problems = caught.value.problems
    assert [each.where for each in problems] == [
        f"task.yaml:{n} (template source)" for n in (1, 2, 3, 4)
    ]
    assert "Did you mean 'image'?" in problems[0].hint


def test_a_task_emptied_by_a_missing_variable_says_so(load_text):
    (problem,) = load_text("{% if 'a' in services %}A.b: []{% endif %}").problems
    assert "services" in problem.hint


def test_a_mistake_is_traced_to_the_macro_or_include_that_wrote_it(tmp_path, monkeypatch):
    folder = tmp_path / "suite"
    folder.mkdir()
    (folder / "macros.j2").write_text(
        "{% macro runner(n) %}\n\n  runer: {type: {{ n }}}\n{% endmacro %}"
    )
    (folder / "part.yaml").write_bytes(b"\xef\xbb\xbfC.d:\r\n- slas: {}\r\n")
    (folder / "task.yaml").write_text(
        '{% from "macros.j2" import runner %}\n{# a\nremark #}\nA.b:\n'
        '- arg: {}\n{{- runner("serial") }}\n{% include "part.yaml" %}\n'
    )
    monkeypatch.chdir(tmp_path)
    assert [problem.where for problem in taskfile.load("suite/task.yaml").problems] == [
        "suite/task.yaml:5 (template source): A.b[0].arg",
        "suite/macros.j2:3 (template source): A.b[0].runer",
        "suite/part.yaml:2 (template source): C.d[0].slas",
    ]


def test_a_suite_of_includes_and_macros_with_a_file_of_arguments(tmp_path):
    files = {
        "args.yaml": "parts: [shop]\nsmall: true\nbuyers: 9\n",
        "lib/macros.yaml": """\
{%- macro people(count) -%}
users: {tenants: {{ count }}}
{% if caller %}{{ caller() | trim }}{% endif %}
{%- endmacro %}
""",
        "parts/shop.yaml": """\
Shop.buy:
  - args: {aisle: {{ aisle }}}
    context:
      {% filter indent(6) %}{% call people(buyers) %}carts: {}{% endcall %}{% endfilter %}
""",
        "suite.yaml": """\
{%- if small %}{% set buyers = 2 %}{% endif %}
{%- from "lib/macros.yaml" import people -%}
---
{% if "shop" in parts %}{% include "parts/shop.yaml" %}{% endif %}
{% if "bank" in parts %}{% include "parts/bank.yaml" %}{% endif %}
""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    args = taskfile.template_args("aisle=4", str(tmp_path / "args.yaml"))
    task = taskfile.load(tmp_path / "suite.yaml", args)
    assert args_of(task) == {"aisle": 4}
    assert task.subtasks[0].workloads[0].contexts == {"users": {"tenants": 2}, "carts": {}}


def test_a_line_that_cannot_be_traced_is_marked_as_rendered(load_text):
    text = "{% set x %}abc{% endset %}{#\n\n#}A.b:\n- arg: {{ x | length }}"
    assert load_text(text).problems[0].where == "task.yaml:2 (rendered text): A.b[0].arg"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{% if %}", "template syntax"),
        ("{{ 1 / 0 }}", "ZeroDivisionError"),
        ("{{ ''.__class__ }}", "unsafe"),
        ("{% include '../outside.yaml' %}", "cannot include"),
        ("{% include 'task.yaml' %}", "without end"),
        ("{{ 'x' * 10 ** 10 }}", "limit of 1024 MiB"),
        ("a: {{ 'b' }}: c", "not valid YAML"),
    ],
)
def test_a_failing_template_names_its_line(load_text, tmp_path, text, message):
    (tmp_path.parent / "outside.yaml").write_text("{}")
    with pytest.raises(UnreadableFile, match=rf"task.yaml:2 \(template source\): .*{message}"):
        load_text("\n" + text)


ENDLESS = "{%% for a in range(99999) %%}{%% for b in range(99999) %%}%s{%% endfor %%}{%% endfor %%}"


def test_output_is_limited(load_text):
    with pytest.raises(UnreadableFile, match="output is larger than the limit"):
        load_text(ENDLESS % ("x" * 1000))


@pytest.mark.parametrize("text", [ENDLESS % "", "{{ 9 ** (9 ** 9) }}"], ids=["loop", "power"])
def test_time_is_limited(load_text, monkeypatch, text):
    monkeypatch.setattr(limits, "TEMPLATE_CPU_SECONDS", 1)
    with pytest.raises(UnreadableFile, match=r"limit.* 1 s"):
        load_text(text)
