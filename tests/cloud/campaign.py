"""Kills runs on the lab at random moments, and checks that `task cleanup` restores the cloud.

    eval "$(lab/lab env)"; python tests/cloud/campaign.py [--rounds N] [--seed 1]

Each round starts a task of campaign.yaml, follows its phases in its log, and sends SIGKILL to the
coordinator or to a worker. With --abort it sends SIGTERM, after which the run must clean up by
itself. Half of the rounds have one of CONDITIONS too. The cloud is then listed without any of
Pacenote's code.
"""

import argparse
import copy
import functools
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml
from alterations import password_policy, stopped
from bystanders import OF_PROJECTS, OF_THE_CLOUD, RECIPES, Bystanders
from footprint import Footprint
from inventory import Cloud
from lab_groups import Groups, groups_of
from tenancy import QUOTAS, broad_roles, existing_project, overridden

from pacenote._core.store import Store

HERE = Path(__file__).parent
PROGRAM = Path(sys.executable).with_name("pacenote")
PHASES = ("set-up", "load", "cleanup")
# What the log says as each phase begins, and as the last one ends.
SIGNS = (": setting up ", "The load starts", ": cleaning up", ": computing statistics")
RUNNER = {"constant": {"times": 2, "concurrency": 2}}
LONGEST_COMMAND = 600
IGNORE_CASE = ("nova.keypair", "heat.stack", "mistral.workbook")  # their services do
# For some tasks, a service in which their projects are searched, but in which they make nothing.
UNUSED = {"stacks": "swift", "servers": "cinder", "trunks": "cinder"}


def can_be_swept(title, users):
    """Nothing stamps an audit, nor an existing project's quotas and roles.

    Barbican's scenarios work in the admin's own project, where a container gets no stamp, and a
    secret gets it from a second request.
    """
    workloads = workloads_of(subtasks()[title])
    changes = any({"quotas", "roles"} & each.get("contexts", {}).keys() for each in workloads)
    return title not in ("audits", "objects and secrets") and not (changes and users == "existing")


# For each: the share of the rounds that have it, and the tasks and users that it suits.
CONDITIONS = {
    "override": (0.08, lambda title, users: (title, users) in OVERRIDDEN),
    "service down": (0.08, lambda title, users: title in UNUSED and users == "temporary"),
    "password policy": (0.08, lambda title, users: users == "temporary"),
    "broad roles": (0.1, lambda title, users: users == "temporary"),
    "lost home": (0.16, can_be_swept),
}
OVERRIDDEN = {("objects and secrets", "temporary"), ("stacks", "temporary")}


class Trial(NamedTuple):
    title: str
    users: str
    phase: str
    share: float
    """How much of the phase passes before the kill."""
    victim: str
    condition: str = ""


class Outcome(NamedTuple):
    title: str
    users: str
    condition: str
    phase: str
    """As observed."""
    victim: str
    entries: int
    """How many the ledger had open at the kill."""
    unanswered: int
    faults: list[str]


def workloads_of(subtask):
    return subtask.get("workloads", [subtask])


@functools.cache
def subtasks():
    found = yaml.safe_load(os.path.expandvars((HERE / "campaign.yaml").read_text()))
    for subtask in found:
        for workload in workloads_of(subtask):
            workload.setdefault("runner", RUNNER)
    return {subtask["title"]: subtask for subtask in found}


def full_rounds():
    """Enough for each task to come up twice with each kind of user."""
    return 4 * len(subtasks())


def trials(titles, rounds, seed):
    """Every task comes up with both kinds of user before any repeats, then in its other phases."""
    chance = random.Random(seed)
    cases = list(itertools.product(titles, ("temporary", "existing")))
    chance.shuffle(cases)
    planned = []
    for number in range(rounds):
        turn, position = divmod(number, len(cases))
        phase = PHASES[(position + turn) % len(PHASES)]
        # Outside the load a worker is idle, so its death tells less.
        worker = chance.random() < (0.5 if phase == "load" else 0.1)
        victim = "worker" if worker else "coordinator"
        planned.append(Trial(*cases[position], phase, chance.random(), victim))
    for condition, (share, suits) in CONDITIONS.items():
        free = [at for at, each in enumerate(planned) if not each.condition and suits(*each[:2])]
        for at in chance.sample(free, min(len(free), round(share * rounds))):
            # A coordinator that survives would leave nothing to the cleanup after it.
            planned[at] = planned[at]._replace(condition=condition, victim="coordinator")
    return planned


class Run:
    """A ``task start`` whose phases are known from its log."""

    def __init__(self, command):
        self.process = subprocess.Popen(
            command, cwd=HERE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.log, self.began = [], {}
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.log.append(line)
            for stage, sign in enumerate(SIGNS):
                if sign in line:
                    self.began.setdefault(stage, time.monotonic())

    def kill(self, stage, delay, victim):
        """Returns the phase and the victim, or None if the moment never came."""
        while stage not in self.began and self.process.poll() is None:
            time.sleep(0.002)
        if stage in self.began:
            time.sleep(max(0, self.began[stage] + delay - time.monotonic()))
        reached = max(self.began.copy(), default=0)
        if self.process.poll() is not None or reached == len(PHASES):
            return None
        coordinator = psutil.Process(self.process.pid)
        workers = coordinator.children() if victim == "worker" else []
        phase = PHASES[reached]
        if victim == "abort":
            self.process.terminate()
            return phase, victim
        with suppress(psutil.NoSuchProcess):
            (workers[0] if workers else coordinator).kill()
            return phase, "worker" if workers else "coordinator"
        return None

    def wait(self):
        with self.process:
            try:
                return self.process.wait(LONGEST_COMMAND)
            finally:
                self.process.kill()
                self._reader.join()

    def seconds(self):
        return [self.began[stage + 1] - self.began[stage] for stage in range(len(PHASES))]


class Campaign(ExitStack):
    """Owns an existing project, another beside it, and the bystanders in both."""

    def __init__(self, home, *, whole_cloud):
        super().__init__()
        self.home, self.whole_cloud = home, whole_cloud
        self.cloud, self.tasks, self.seconds = Cloud(), subtasks(), {}
        self.twins = 0

    def prepare(self, kinds):
        account = dict(self.cloud.auth)
        spec = {"auth_url": account.pop("auth_url"), "region_name": "RegionOne", "admin": account}
        self.projects = [
            self.enter_context(existing_project(self.cloud, {"openstack": spec})) for _ in range(2)
        ]
        own = self.projects[0]
        self.user, self.neighbour = (
            Cloud(auth={"auth_url": spec["auth_url"], **each.env["openstack"]["users"][0]})
            for each in self.projects
        )
        envs = {"temporary": {"openstack": spec}, "existing": own.env, "admin": own.env_with_admin}
        envs["override"] = overridden(envs["temporary"], own.id)
        self.roles = self.enter_context(broad_roles(self.cloud))
        for name, env in envs.items():
            self._succeed("env", "create", "--name", name, "--spec", self._file("spec", env))
        self._endow(own)
        self.bystanders = self.enter_context(Bystanders(self.cloud))
        for kind in (each for each in kinds if self.cloud.has(RECIPES[each].service)):
            for position, name in enumerate(("s_rally_00000000_", "c_rally_00000000_")):
                name += f"Bystand{position}" + ".name." * (kind == "designate.zone")
                account = (self.user, self.neighbour)[position]
                self.bystanders.add(account if kind in OF_PROJECTS else self.cloud, kind, name)
        self.records = self.bystanders.records()
        self.footprint = Footprint(self.home, self.cloud)
        self.before = self._listing()

    def _endow(self, project):
        """Give the existing user what cleanup has to leave as it is: limits, a role and a key."""
        limits = {"nova": {"cores": 33}, "cinder": {"volumes": 33}, "neutron": {"network": 33}}
        for name, own in limits.items():
            service, path, envelope = QUOTAS[name]
            self.cloud.call("PUT", service, f"{path}/{project.id}", {envelope: own})
        (role,) = self.cloud.records("identity", "/roles?name=reader", "roles")
        user = f"/users/{project.user}"
        self.cloud.call("PUT", "identity", f"/projects/{project.id}{user}/roles/{role['id']}")
        self.user.call("POST", "identity", f"{user}/credentials/OS-EC2", {"tenant_id": project.id})
        for account in (self.user, self.neighbour):
            account.call("GET", "network", "/security-groups")  # makes the default one

    def play(self, trial):
        altered = nullcontext()
        if trial.condition == "password policy":
            altered = password_policy()
        elif trial.condition == "service down":
            altered = stopped(UNUSED[trial.title])
        with altered:
            outcome = self._play(trial)
        return outcome._replace(faults=outcome.faults + self._differences())

    def _play(self, trial):
        stage, case = PHASES.index(trial.phase), trial[:2]
        if case not in self.seconds:
            run = self._start(trial)
            assert run.wait() == 0, "The task fails even when left alone:\n" + "".join(run.log)
            self.seconds[case] = run.seconds()
        while True:
            run = self._start(trial, *(("--workers", "1") if trial.victim == "worker" else ()))
            hit = run.kill(stage, trial.share * self.seconds[case][stage], trial.victim)
            entries = self._open_entries()
            code = run.wait()
            if hit:
                break
            assert code == 0, "The task fails even when left alone:\n" + "".join(run.log)
            self.seconds[case] = run.seconds()  # it was quicker this time, and got away
        faults = []
        if hit == ("load", "worker") and code not in (0, 2):
            faults.append(f"The run ended with {code}: {''.join(run.log[-20:])}")
        if trial.victim == "abort" and (left := self._open_entries()):
            faults.append(f"The run left {left} to task cleanup: {''.join(run.log[-20:])}")
        with self._twins() as twins:
            lost = trial.condition == "lost home"
            done = self._sweep(trial) if lost else self._command("task", "cleanup")
            faults += [f"Deleted: {path}" for path, kept in twins.records().items() if kept is None]
        if done.returncode or self._open_entries():
            faults.append(f"The cleanup ended with {done.returncode}: {done.stdout}{done.stderr}")
        unanswered = sum(not entry.id for entry in entries)
        return Outcome(*case, trial.condition, *hit, len(entries), unanswered, faults)

    def _sweep(self, trial):
        """From a machine that has only the credentials. The ledger never comes back."""
        with Store(self.home) as store:
            task = store.tasks()[-1].uuid
            for entry in store.ledger.of_task(task):
                store.ledger.erase(entry.key)
        time.sleep(3)  # the requests of a machine that was lost have ended long since
        variables = {name: value for name, value in os.environ.items() if name[:3] != "OS_"}
        for account in self._accounts(trial):
            openrc = {f"OS_{name.upper()}": value for name, value in account.auth.items()}
            with tempfile.TemporaryDirectory() as empty:
                env = variables | openrc | {"PACENOTE_HOME": empty, "OS_REGION_NAME": "RegionOne"}
                done = self._command("env", "sweep", "--task", task, "--yes", env=env)
            if done.returncode:
                break
        return done

    def _accounts(self, trial):
        """Those that the task ran with."""
        if trial.users == "temporary":
            return [self.cloud]
        return [self.user, *[self.cloud] * ("admin" in self.tasks[trial.title].get("tags", ()))]

    def changed_bystanders(self):
        now = self.bystanders.records()
        return [
            path for path, record in self.records.items() if record is None or record != now[path]
        ]

    @contextmanager
    def _twins(self):
        """Resources named after the crashed run's own, above all after those that have no id."""
        entries = [each for each in self._open_entries() if each.kind in RECIPES and each.name]
        chosen = sorted(entries, key=lambda entry: (bool(entry.id), -entry.created_at))[:1]
        with Bystanders(self.cloud) as twins:
            for kind, name in ((entry.kind, entry.name) for entry in chosen):
                if kind == "designate.zone":  # unique in the cloud, in any case
                    twins.add(self.user, kind, f"x{name}")
                elif kind in OF_THE_CLOUD:
                    twins.add(self.cloud, kind, f"{name}x")
                else:
                    twins.add(self.neighbour, kind, name)
                    twins.add(self.user, kind, f"{name}x")
                    if kind not in IGNORE_CASE:
                        twins.add(self.user, kind, name.swapcase())
            self.twins += len(twins)
            yield twins

    def _listing(self):
        items = self.cloud.inventory()
        if self.whole_cloud:
            return items
        owners = {id for each in self.projects for id in (each.id, each.user)}
        ours = {item for item in items if item.owner in owners or "_00000000_Bystand" in item.name}
        return ours.union(self.footprint.leftovers(items))

    def _differences(self):
        """From the listing before the round. The next round is judged on its own."""
        before, self.before = self.before, self._listing()
        return [f"Left: {item}" for item in sorted(self.before - before)] + [
            f"Lost: {item}" for item in sorted(before - self.before)
        ]

    def _start(self, trial, *options):
        title, users, condition = trial.title, trial.users, trial.condition
        subtask = copy.deepcopy(self.tasks[title])
        env = "admin" if users == "existing" and "admin" in subtask.get("tags", ()) else users
        if condition in ("broad roles", "override"):
            env = "override" if condition == "override" else env
            for workload in workloads_of(subtask):
                workload.setdefault("contexts", {}).setdefault("roles", []).extend(self.roles)
        task = self._file("task", {"version": 2, "title": title, "subtasks": [subtask]})
        return Run([PROGRAM, "--debug", "task", "start", task, "--env", env, *options])

    def _open_entries(self):
        with Store(self.home) as store:
            return [each for task in store.ledger.counts() for each in store.ledger.of_task(task)]

    def _file(self, name, content):
        self.home.mkdir(exist_ok=True)
        (file := self.home / f"{name}.json").write_text(json.dumps(content))
        return file

    def _command(self, *args, env=None):
        command = [PROGRAM, *args]
        return subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=LONGEST_COMMAND
        )

    def _succeed(self, *args):
        done = self._command(*args)
        assert done.returncode == 0, done.stdout + done.stderr


def conduct(home, planned, *, whole_cloud, kinds=tuple(RECIPES)):
    """Returns each round's outcome, and the bystanders that have changed.

    :param home: must be ``$PACENOTE_HOME``
    :param kinds: those of which there are bystanders throughout
    """
    outcomes, planned, tasks = [], list(planned), subtasks()
    with Groups() as groups, ExitStack() as stack:
        groups.need(*{name for trial in planned for name in groups_of(tasks[trial.title])})
        campaign = stack.enter_context(Campaign(home, whole_cloud=whole_cloud))
        campaign.prepare(kinds)
        for number, trial in enumerate(planned, 1):
            start = time.monotonic()
            outcomes.append(each := campaign.play(trial))
            print(
                f"{number:3} {each.title:21} {each.users:10} {each.condition:16}"
                f"{each.phase:8} {each.victim:12}"
                f"{each.entries:2} open, {each.unanswered} unanswered"
                f"{time.monotonic() - start:5.0f} s  {'FAULT' if each.faults else 'clean'}",
                *each.faults,
                sep="\n      ",
                flush=True,
            )
        changed = campaign.changed_bystanders()
        print(
            f"Bystanders: {len(campaign.bystanders)} throughout, of which {len(changed)} changed, "
            f"and {campaign.twins} named after a crashed run's resources.",
            *changed,
        )
    return outcomes, changed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=full_rounds())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--abort", action="store_true", help="abort each run, and kill none")
    parser.add_argument("--only", action="append", choices=subtasks(), help="just this task")
    parser.add_argument("--condition", choices=CONDITIONS, help="just the rounds that have it")
    parser.add_argument(
        "--shared", action="store_true", help="others use the lab: compare only what is ours"
    )
    options = parser.parse_args()
    # It is kept, since after a fault its ledger is the way to clean up.
    home = Path(tempfile.mkdtemp(prefix="pacenote-campaign-"))
    os.environ["PACENOTE_HOME"] = str(home)
    print(f"PACENOTE_HOME={home}", flush=True)
    planned = trials(options.only or subtasks(), options.rounds, options.seed)
    planned = [trial for trial in planned if options.condition in (None, trial.condition)]
    if options.abort:
        planned = (trial._replace(victim="abort") for trial in planned)
    outcomes, changed = conduct(home, planned, whole_cloud=not options.shared)
    spread = Counter((each.phase, each.victim) for each in outcomes)
    for phase in PHASES:
        print(f"In {phase}:", {victim: n for (at, victim), n in spread.items() if at == phase})
    print("Conditions:", dict(Counter(each.condition or "none" for each in outcomes)))
    print(f"Killed with a create unanswered: {sum(each.unanswered > 0 for each in outcomes)}")
    clean = sum(not each.faults for each in outcomes)
    print(f"The cloud was as before in {clean} of {len(outcomes)} rounds.")
    return int(clean < len(outcomes) or bool(changed))


if __name__ == "__main__":
    sys.exit(main())
