"""Images, flavors and volume types resolve to the right one, for whoever will use it."""

import hashlib
import json
import os
import uuid
from typing import Annotated, Any

import pytest
from catalogue import catalogue
from footprint import Footprint
from inventory import LISTINGS

from pacenote import api, scenario, testing, types
from pacenote._core.engine.environment import build_env
from pacenote.errors import InvalidInput
from pacenote.openstack.arguments import Flavor, Image, VolumeType
from pacenote.openstack.connection.credentials import Accounts
from pacenote.openstack.scenario import OpenStackScenario, configure
from pacenote.openstack.types.cinder import CinderVolumeType
from pacenote.openstack.types.nova import NovaFlavor

PRIVATE = [("nova_flavor", "flavors"), ("cinder_volume_type", "types")]


@configure("ResourceTypes.record")
class Record(OpenStackScenario):
    def run(
        self,
        file: str = "",
        image: Image | None = None,
        flavor: Flavor | None = None,
        volume_type: VolumeType | None = None,
    ):
        with open(file, "a") as lines:
            print(
                json.dumps([self.context["project"]["id"], image, flavor, volume_type]), file=lines
            )


@pytest.fixture(scope="module")
def made(cloud, admin_env):
    with catalogue(cloud, admin_env) as made:
        users = [each.env["openstack"]["users"][0] for each in (made.a, made.b)]
        made.env = {"openstack": {**made.a.env["openstack"], "users": users}}
        env = build_env(made.env, "", None).as_context()
        made.contexts = {
            "a": workload(env, [made.a]),
            "both": workload(env, [made.a, made.b]),
            "future": {
                "env": build_env(admin_env, "", None).as_context(),
                "config": {"users@openstack": {"tenants": 2}},
            },
        }
        yield made


def workload(env, projects):
    """What the users context stores for these projects."""
    context = testing.projects(*(each.id for each in projects))
    for user, credential in zip(context["users"], Accounts.of(env).users, strict=False):
        user["credential"] = credential
    return {**context, "env": env}


def marked(made, spec):
    """The spec, with the catalogue's mark in place of each @."""
    return json.loads(json.dumps(spec).replace("@", made.mark))


@pytest.fixture
def find(made):
    def find(spec, type="glance_image", who="a", **options):
        return testing.resolve(type, marked(made, spec), context=made.contexts[who], **options)

    return find


@pytest.fixture
def listings(made, cloud, access_log, pacenote):
    """Gives the requests to Glance that bear the mark, since the last call. Waits for ``count``."""
    start = 0

    def since(count):
        # Glance logs a request only after it has answered it.
        nonlocal start
        fence = str(uuid.uuid4())
        cloud.call("GET", "image", f"/images/{fence}", raise_exc=False)
        pacenote.wait_until(lambda: any(fence in line for line in access_log("glance")))
        pacenote.wait_until(lambda: len(lines()) >= start + count)
        found = lines()[start:]
        start += len(found)
        return found

    def lines():
        return [line for line in access_log("glance") if made.mark in line]

    since(0)
    return since


def refusal(function, *args, **options):
    with pytest.raises(InvalidInput) as caught:
        function(*args, **options)
    return str(caught.value)


def task(args, contexts=None):
    subtask = {
        "title": "test",
        "scenario": {"ResourceTypes.record": args},
        "contexts": contexts or {},
        "runner": {"serial": {"times": 2}},
    }
    return {"version": 2, "title": "test", "subtasks": [subtask]}


@pytest.mark.parametrize(
    ("spec", "key", "how"),
    [
        ("@Fedora 41", "fedora", "exact"),
        ("@fedora 41", "lower", "exact"),
        ({"name": "@debian:12"}, "colon", "exact"),
        ({"name": "@debian, slim (c++)"}, "comma", "exact"),
        ({"name": '@say "debian"'}, "quote", "exact"),
        ({"name": "@os-0.9.0-x86_64-disk"}, "os-0.9", "exact"),
        ({"name": "@os-0.11.0-x86_64-disk"}, "os-0.11", "exact"),  # hidden
        ({"name": "@communal-1"}, "community", "exact"),
        ({"name": "@offered"}, "pending", "exact"),
        ({"name": "@base"}, "own", "exact"),
        ({"name": "@bas."}, None, "Did you mean"),  # a dot alone makes no pattern
        ({"name": "@ba.*"}, "own", "name as a pattern"),
        ({"name": "@Fedora"}, "fedora", "first words of the name"),
        ({"name": "@os"}, "os-0.10", "first words of the name, highest of 2 versions, as "),
        ({"name": "^@os.*-disk$"}, "os-0.10", "name as a pattern, highest of 2 versions"),
        ({"regex": "not-Ubuntu"}, "windows", "regex"),
        ({"name": "@Fedora", "accurate": True}, "fedora", "first words of the name"),
        ({"regex": "@", "list_kwargs": {"tag": "golden"}}, "fedora", "regex"),
        ({"regex": "@", "list_kwargs": {"visibility": "community"}}, "community", "regex"),
        ({"regex": "@os", "list_kwargs": {"os_hidden": True}}, "os-0.11", "regex"),
        ({"name": "Ubuntu"}, None, "No image matches the name 'Ubuntu'"),
        ({"name": "not-Ubuntu$"}, None, "No image matches"),
        ({"name": "@Fedora 4"}, None, "No image matches"),
        ({"name": "@FEDORA 41"}, None, "No image matches"),
        ({"name": "@Fedora 41 "}, None, "No image matches"),
        ({"name": "@communal"}, None, "No image matches"),
        ({"regex": "@os-0.11"}, None, "No image matches"),
        ({"name": "@secret"}, None, "No image matches"),
        ({"name": "@off"}, None, "is deactivated"),
        ({"name": "@os-0.12.0-x86_64-disk"}, None, "is queued"),
        ({"regex": "@(os"}, None, "is not a valid regex"),
        ({"name": "@os", "acurate": True}, None, "accurate"),
    ],
    ids=str,
)
def test_image_for_a_plain_user(made, spec, key, how):
    context, spec = made.contexts["a"], marked(made, spec)
    if key is None:
        assert how in refusal(testing.preview, "glance_image", spec, context=context)
    else:
        (match,) = testing.preview("glance_image", spec, context=context).matches
        assert match.id == made.images[key]
        assert match.how == how if how == "exact" else match.how.startswith(how)


@pytest.mark.parametrize(
    ("spec", "keys"),
    [
        ("@twin", ["twin-1", "twin-2"]),
        ({"name": "@os", "accurate": True}, ["os-0.9", "os-0.10"]),
        ({"name": "@debian"}, ["colon", "comma"]),
        ({"regex": "@[Ff]edora"}, ["fedora", "lower"]),
    ],
    ids=str,
)
def test_equal_candidates_are_listed_with_ids_and_owners(made, find, spec, keys):
    message = refusal(find, spec)
    assert "More than one image" in message
    for key in keys:
        assert f"(id {made.images[key]}, owner {made.a.id})" in message


def test_image_by_id(made, find):
    for key in ("nameless", "os-0.11", "community", "twin-2"):
        assert find({"id": made.images[key]}) == made.images[key]
    assert find(made.images["twin-1"]) == made.images["twin-1"]
    assert "is deactivated" in refusal(find, {"id": made.images["off"]})
    assert "No image matches the id" in refusal(find, {"id": made.images["secret"]})
    assert "No image matches the id" in refusal(find, {"id": "../schemas/image"})


def test_every_page_is_followed(made, find, listings):
    # The image is older than the fillers, so it is not on the first page.
    spec = {"regex": "@Windows", "list_kwargs": {"limit": 25, "catalogue": "@"}}
    assert find(spec) == made.images["windows"]
    assert sorted("marker=" in line for line in listings(2)) == [False, True]


def test_annotation_picks_the_id_or_the_record(made, find):
    assert find("@base", output_type=str) == made.images["own"]
    image = find("@base", output_type=dict[str, Any])
    assert (image["id"], image["size"]) == (made.images["own"], 4)
    assert find("m1.tiny", "nova_flavor", output_type=dict)["ram"] > 0
    assert find("lab", "cinder_volume_type", output_type=dict)["name"] == "lab"


def test_flavors_and_volume_types_are_never_guessed(made, find):
    for spec in ("m1.tiny", "1", {"id": 1}, {"name": "m1.t.*"}, {"regex": "1.tiny"}):
        assert find(spec, "nova_flavor") == "1"
    assert "'m1.tiny'" in refusal(find, "m1.tin", "nova_flavor")
    assert "No flavor matches" in refusal(find, "m1", "nova_flavor")
    assert "More than one flavor" in refusal(find, {"regex": r"^m1\."}, "nova_flavor")
    assert "No volume type matches" in refusal(find, "@fast", "cinder_volume_type")
    assert "No volume type matches" in refusal(find, {"id": "default"}, "cinder_volume_type")


@pytest.mark.parametrize(("type", "kind"), PRIVATE)
def test_private_ones_need_a_grant(made, find, type, kind):
    ids = getattr(made, kind)
    assert find("@fast-a", type) == find(ids["for-a"], type) == ids["for-a"]
    assert "matches the id" in refusal(find, {"id": ids["for-nobody"]}, type)
    message = refusal(find, "@fast-a", type, "both")
    assert f"For the project {made.b.id}: No " in message
    assert made.a.id not in message


@pytest.mark.parametrize("with_admin", [False, True])
def test_each_project_gets_its_own(made, run_task, admin_env, tmp_path, with_admin):
    env = {"openstack": {**(admin_env["openstack"] if with_admin else {}), **made.env["openstack"]}}
    file, fast = tmp_path / "seen", {"regex": f"{made.mark}fast"}
    args = {"file": str(file), "image": f"{made.mark}base", "flavor": fast, "volume_type": fast}
    run = run_task(task(args, {"users": {"user_choice_method": "round_robin"}}), env=env, workers=1)
    assert run.passed
    assert sorted(map(json.loads, file.read_text().splitlines())) == sorted(
        [
            [made.a.id, made.images["own"], made.flavors["for-a"], made.types["for-a"]],
            [made.b.id, made.images["public"], made.flavors["for-b"], made.types["for-b"]],
        ]
    )
    image = next(each for each in run.workloads[0].resolutions if each.argument == "image")
    assert image.deferred
    assert {match.checksum for match in image.matches} == {hashlib.md5(b"data").hexdigest()}


def test_value_is_plain_when_all_projects_agree(made):
    context = made.contexts["both"]
    assert not testing.preview("glance_image", f"{made.mark}communal-1", context=context).deferred
    assert not testing.preview("nova_flavor", "m1.tiny", context=context).deferred
    assert testing.preview("glance_image", f"{made.mark}base", context=context).deferred


def test_project_without_a_match_is_named_before_the_load(made, run_task, tmp_path):
    file = tmp_path / "seen"
    args = {"image": "@Fedora 41", "flavor": "@fast-b", "volume_type": "@fast-a"}
    message = refusal(run_task, task({"file": str(file), **marked(made, args)}), env=made.env)
    a, b = (user["project_name"] for user in made.env["openstack"]["users"])
    assert f"For the project {b}: No image" in message
    assert f"For the project {a}: No flavor" in message
    assert f"For the project {b}: No volume type" in message
    assert not file.exists()


def test_admin_previews_only_what_new_projects_will_see(made):
    def preview(spec, type="glance_image"):
        return testing.preview(type, marked(made, spec), context=made.contexts["future"])

    assert preview("@base").matches[0].id == made.images["public"]
    assert preview("@communal-1").matches[0].id == made.images["community"]
    for spec in ("@secret", "@communal", {"id": made.images["secret"]}):
        assert "No image matches" in refusal(preview, spec)
    for type, _ in PRIVATE:
        assert "matches" in refusal(preview, "@fast-c", type)


def test_resolve_command_creates_nothing_and_awaits_contexts(made, pacenote, cloud, home):
    footprint = Footprint(home, cloud)
    name = f"{made.mark}planned"
    images = {"image_url": os.environ["LAB_IMAGE_FILE"], "image_name": name}
    contexts = {
        "images": {**images, "disk_format": "raw", "container_format": "bare"},
        "flavors": [{"name": name, "ram": 64}],
        "volume_types": [name],
    }
    scenario = "CinderVolumes.create_snapshot_and_attach_volume"
    planned = {"image": name, "flavor": name, "volume_type": name}
    present = {"image": f"{made.mark}ba.*", "flavor": "m1.tiny"}
    workloads = [
        {"scenario": {scenario: args}, "contexts": contexts} for args in (planned, present)
    ]
    subtasks = [{"title": "test", "workloads": workloads}]
    file = pacenote.write("task.json", {"version": 2, "title": "test", "subtasks": subtasks})
    first, second = (
        {each["argument"]: each for each in workload["resolutions"]}
        for workload in json.loads(pacenote("task", "resolve", file, "--json").stdout)
    )
    for argument, context in zip(planned, contexts, strict=True):
        assert first[argument]["note"] == f"to be created by the context {context!r}"
    (match,) = second["image"]["matches"]
    assert (match["id"], match["how"]) == (made.images["public"], "name as a pattern")
    assert footprint.entries() == []
    for listing in LISTINGS:
        if listing[2] in ("images", "flavors", "volume_types"):
            assert name not in [record["name"] for record in cloud.records(*listing)]


def test_contexts_excuse_only_the_names_that_they_create(made, admin_env):
    contexts = {"volume_types": [f"{made.mark}planned"]}
    args = {"volume_type": f"{made.mark}planed", "image": f"{made.mark}planned"}
    message = refusal(api.check_task, task(args, contexts), env=admin_env)
    assert "No volume type matches" in message
    assert "No image matches" in message


def test_one_listing_for_each_view_however_many_arguments(made, listings):
    class Several(scenario.Scenario):
        def run(self, images: list[Image]):
            self.images = images

    def resolve(who, specs, keys):
        args = {"images": marked(made, specs)}
        done = testing.run_iteration(Several, args, context=made.contexts[who])
        assert done.images == [made.images[key] for key in keys]

    names = ["@debian:12", "@Fedora 41", "@base", "@fedora 41"]
    resolve("a", names, ["colon", "fedora", "own", "lower"])
    (line,) = listings(1)
    assert "name=in" in line
    specs = [{"regex": text, "list_kwargs": {"catalogue": "@"}} for text in ("base", "ba", "ase$")]
    resolve("both", specs, ["own"] * 3)
    assert len(listings(2)) == 2


@pytest.mark.parametrize("base", [NovaFlavor, CinderVolumeType])
def test_one_listing_of_flavors_or_volume_types_for_each_view(made, base):
    name, views = f"counting_{base.get_name()}", []

    @types.configure(name=name)
    class Counting(base):
        def listing(self, view, query):
            views.append(view.project_id)
            return super().listing(view, query)

    class Several(scenario.Scenario):
        def run(self, values: list[Annotated[str, types.Convert(name)]]): ...

    specs = [{"regex": "@fast"}, {"name": "@fast-.*"}, {"regex": "@fast-[ab]"}]
    testing.run_iteration(Several, {"values": marked(made, specs)}, context=made.contexts["both"])
    assert sorted(views) == sorted([made.a.id, made.b.id])


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ({"is_public": True, "min_ram": 1}, {"visibility": "public", "min_ram": 1}),
        ({"is_public": False}, {"visibility": "private"}),
        ({"is_public": True, "visibility": "shared"}, {"visibility": "shared"}),
        ({"os_distro": "any"}, {"os_distro": "any"}),
    ],
)
def test_image_args(spec, fields):
    assert testing.resolve("glance_image_args", spec) == fields


def test_image_args_refuse_text_for_a_flag():
    assert "is_public" in refusal(testing.resolve, "glance_image_args", {"is_public": "false"})


@pytest.fixture(scope="module")
def amis(made):
    boto3 = pytest.importorskip("boto3")
    assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    ec2 = boto3.Session().client("ec2")
    names = ("os-0.9.0", "os-0.10.0", "Fedora 41", "debian, slim (c++)", "base-2")
    ids = {name: ec2.register_image(Name=made.mark + name)["ImageId"] for name in names}
    yield ids
    for id in ids.values():
        ec2.deregister_image(ImageId=id)


class TestEc2:
    @pytest.fixture
    def find(self, find):
        return lambda spec, **options: find(spec, "ec2_image", **options)

    def test_by_name_pattern_or_id(self, amis, find):
        assert find("@os-0.9.0") == find({"regex": r"@os-0\.9"}) == amis["os-0.9.0"]
        assert find({"name": "@os", "list_kwargs": {"Owners": ["self"]}}) == amis["os-0.10.0"]
        id = amis["Fedora 41"]
        assert find(id) == find({"id": id}) == id
        assert find("@Fedora 41", output_type=dict)["ImageId"] == id
        assert "More than one EC2 image" in refusal(find, {"name": "@os", "accurate": True})
        assert "No EC2 image matches" in refusal(find, {"id": "ami-00000000"})

    def test_by_the_exact_name_of_a_glance_image(self, made, amis, find):
        assert find({"id": made.images["fedora"]}) == amis["Fedora 41"]
        assert find(made.images["comma"]) == amis["debian, slim (c++)"]
        assert "No EC2 image matches" in refusal(find, {"id": made.images["own"]})
        assert "has no name" in refusal(find, {"id": made.images["nameless"]})
        assert "No Glance image" in refusal(find, {"id": str(uuid.uuid4())})

    def test_needs_no_openstack_unless_given_a_glance_id(self, made, amis):
        assert testing.resolve("ec2_image", f"{made.mark}base") == amis["base-2"]
        assert "no OpenStack cloud" in refusal(testing.resolve, "ec2_image", made.images["own"])

    def test_another_owner_cannot_take_a_name_over(self, made, amis, find, monkeypatch):
        from botocore.handlers import BUILTIN_HANDLERS

        def remember(params, context, **_):
            context["own"] = params.get("Owners") == ["self"]

        def add_others(parsed, context, **_):
            """The lab has one account, so this adds what another would have published."""
            for name, state in [] if context["own"] else theirs.items():
                image = {"ImageId": f"ami-{len(name)}", "OwnerId": "other", "State": state}
                parsed["Images"].append({**image, "Name": made.mark + name})

        theirs = {"os-99.0": "available", "Fedora 41": "available", "soon": "pending"}
        hooks = [("before-parameter-build.ec2", remember), ("after-call.ec2", add_others)]
        monkeypatch.setenv("AWS_SDK_UA_APP_ID", "others")  # a new client, which has the hooks
        BUILTIN_HANDLERS.extend(hooks)
        try:
            assert find("@Fedora 41") == amis["Fedora 41"]
        finally:
            del BUILTIN_HANDLERS[-len(hooks) :]
        assert "EC2 images of 2 owners match" in refusal(find, "@os")
        assert find({"name": "@os", "list_kwargs": {"Owners": ["self"]}}) == amis["os-0.10.0"]
        assert "is pending" in refusal(find, "@soon")

    def test_mistakes_are_explained(self, amis, find, monkeypatch):
        assert "Ownerz" in refusal(find, {"name": "@os", "list_kwargs": {"Ownerz": ["self"]}})
        monkeypatch.delenv("AWS_DEFAULT_REGION")
        assert "AWS_DEFAULT_REGION" in refusal(find, "@os")
