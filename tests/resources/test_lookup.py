"""One record for each project, from as few listings as possible."""

import threading
from typing import Annotated, Any

import pytest

from pacenote import context, scenario, testing, types
from pacenote._core import resources
from pacenote.errors import InvalidInput, PacenoteError
from pacenote.types import Convert


class BookSpec(types.LookupSpec, total=False):
    shelf: str


@types.configure(name="lookup_book")
class Book(types.Lookup):
    """Lists ``context["books"]``, and notes each request in ``context["asked"]``."""

    NOUN = "book"
    NARROWS = True
    SPEC = str | BookSpec

    def views(self):
        if self.previewing and "admin" in self._context:
            return [types.View(stand_in=True)]
        return super().views()

    def provides(self, name, config, matcher):
        if name == "known@default":
            return matcher.accepts(config["makes"])
        return super().provides(name, config, matcher)

    def listing(self, view, query):
        self._context.setdefault("asked", []).append((view.project_id, query))
        if view.project_id == "down":
            raise PacenoteError("The service answered 503.")
        return [
            book
            for book in self._context["books"]
            if (view.stand_in or book.get("owner") in (None, view.project_id))
            and book.get("shelf") == query.options.get("shelf")
            and (query.everything or book["name"] in query.names or book["id"] in query.ids)
        ]

    def candidate(self, record):
        return types.Candidate(
            id=record["id"], name=record["name"], owner=record.get("owner"), checksum="md5:0"
        )


@context.configure(name="lookup_printer", order=1)
class Printer(context.Context):
    PROVIDES = ("lookup_book",)


class Read(scenario.Scenario):
    def run(self, **books: Annotated[str, Convert("lookup_book")]): ...


BOOKS = [
    {"id": "public", "name": "atlas"},
    {"id": "own", "name": "atlas", "owner": "a"},
    {"id": "diary-a", "name": "diary", "owner": "a"},
    {"id": "diary-b", "name": "diary", "owner": "b"},
    {"id": "common", "name": "bible"},
    {"id": "high", "name": "bible", "shelf": "top"},
]


def world(*projects, **more):
    return {**testing.projects(*projects), "books": list(BOOKS), "owner_id": "w", **more}


def resolve(ctx, **args):
    outcome = resources.Resolver(ctx, Read).resolve(Read, args)
    return outcome.value, outcome.resolutions


def test_a_plain_value_when_all_agree_and_one_for_each_project_otherwise():
    values, (bible, atlas) = resolve(world("a", "b", "c"), bible="bible", atlas="atlas")
    assert values["bible"] == "common"
    assert (bible.deferred, bible.matches[0].projects) == (False, ())
    assert values["atlas"].by_project == {"a": "own", "b": "public", "c": "public"}
    assert [(each.id, each.checksum, each.projects) for each in atlas.matches] == [
        ("own", "md5:0", ("a",)),
        ("public", "md5:0", ("b", "c")),
    ]
    assert types.for_project({"all": [values]}, "a") == {
        "all": [{"bible": "common", "atlas": "own"}]
    }


def test_the_annotation_picks_the_id_or_the_record():
    second = {"context": world("a", "b"), "iteration": 2}
    assert testing.resolve(Book, "diary", output_type=str | None, **second) == "diary-b"
    assert testing.resolve(Book, "diary", output_type=dict[str, Any], **second) == BOOKS[3]


def test_one_narrowed_listing_for_each_view_serves_every_argument():
    ctx = world("a", "b")
    resolve(ctx, one="atlas", two={"name": "diary"}, three={"id": "common"}, again="atlas")
    query = types.Query(names=("atlas", "diary"), ids=("common",))
    assert sorted(ctx["asked"]) == [("a", query), ("b", query)]


def test_a_pattern_or_a_miss_widens_the_listing_once():
    ctx = world("a")
    assert resolve(ctx, one="atlas", two={"regex": "ibl"})[0] == {"one": "own", "two": "common"}
    assert [query.everything for _, query in ctx["asked"]] == [True]
    ctx = world("a")
    assert resolve(ctx, by_id="common")[0] == {"by_id": "common"}
    assert [query.everything for _, query in ctx["asked"]] == [False, True]


def test_other_spec_keys_get_a_listing_of_their_own():
    values, _ = resolve(world("a"), low="bible", high={"name": "bible", "shelf": "top"})
    assert values == {"low": "common", "high": "high"}


def test_what_a_later_context_creates_is_seen():
    ctx = world("b")
    resolver = resources.Resolver(ctx, Read)
    assert resolver.resolve(Read, {"x": "atlas"}).value == {"x": "public"}
    ctx["books"].append({"id": "new", "name": "atlas", "owner": "b"})
    assert resolver.resolve(Read, {"x": "atlas"}).value == {"x": "new"}


def test_failures_name_their_projects_and_come_all_at_once():
    with pytest.raises(InvalidInput) as error:
        resolve(world("a", "c", "d", "down"), x="diary", y="atlass")
    first, second = map(str, error.value.problems)
    assert "For the projects c, d: No book matches the name or id 'diary'." in first
    assert "For the project down: Cannot look for the book: The service answered 503." in first
    assert "Did you mean 'atlas'?" in second


def test_views_are_listed_side_by_side_within_the_bound():
    together, lock, running = threading.Barrier(3, timeout=60), threading.Lock(), [0, 0]

    @types.configure(name="lookup_slow")
    class Slow(types.Lookup):
        CONCURRENCY = 3

        def listing(self, view, query):
            with lock:
                running[:] = running[0] + 1, max(running[1], running[0] + 1)
            together.wait()
            with lock:
                running[0] -= 1
            return [{"id": 7, "name": "x"}]

    assert testing.resolve(Slow, "x", context=testing.projects(*"abcdefghi")) == 7
    assert running == [0, 3]


def test_a_validator_can_reach_the_records():
    ctx = world("a", "b")
    resolver = resources.Resolver(ctx, Read)
    values = resolver.resolve(Read, {"x": "diary", "y": "bible"}).value
    assert Book.records(ctx, values["x"]) == {"a": BOOKS[2], "b": BOOKS[3]}
    assert Book.records(ctx, values["y"]) == {"": BOOKS[4]}
    assert Book.records(ctx, "elsewhere") == {}


@pytest.mark.parametrize(
    ("spec", "said"), [({}, "names no book"), ({"regex": "("}, "not a valid regex")]
)
def test_a_hopeless_spec_is_refused_without_a_listing(spec, said):
    (problem,) = resources.check(Read, {"x": spec}).problems
    assert said in problem.message


def preview(spec, **config):
    contexts = {f"{name}@default": value for name, value in config.items()}
    return testing.preview(Book, spec, context={"books": BOOKS, "admin": 1, "config": contexts})


def test_a_preview_shows_the_match_and_refuses_what_is_sure_to_fail():
    assert preview("bible").matches[0].id == "common"
    with pytest.raises(InvalidInput, match="No book matches"):
        preview("novel", known={"makes": "poem"})


def test_a_preview_never_refuses_what_a_context_may_create():
    assert preview("novel", known={"makes": "novel"}).note == "to be created by the context 'known'"
    assert "'lookup_printer'" in preview("novel", lookup_printer=None).note
    assert preview("novel", anything={}).note.startswith("resolved at run time")


def test_a_stand_in_that_sees_too_much_refuses_nothing():
    assert preview("diary").note.startswith("resolved at run time")
