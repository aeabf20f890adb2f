"""Records an application with a planted cause under load, and judges the first finding."""

import contextlib
import dataclasses
import json
import re
import time

import harness
import load
import protocols
import scenarios


def steady(seconds=4, ms=2, **rates):
    """A schedule with so many requests a second for each kind, as in steady(orders=50)."""
    def schedule(seed):
        return [(due, f"/{kind}/{1000 + i}?ms={ms}")
                for number, (kind, rate) in enumerate(rates.items())
                for i, due in enumerate(load.arrivals(seed + number, int(rate * seconds), rate))]
    return schedule


@dataclasses.dataclass
class Surroundings:
    """What a plant has set up around its JVM."""
    properties: dict = dataclasses.field(default_factory=dict)  # for Java, and for `names`
    wrapper: tuple = ()  # a command that runs java
    before: object = None  # (server, client) is called after the warm-up, before the recording
    during: object = None  # (server, client) is called once it has begun, before the schedule


@contextlib.contextmanager
def nothing_around(workdir, planted, user):
    yield Surroundings()


@dataclasses.dataclass(frozen=True)
class Plant:
    app: str  # a class of the package `plants`
    schedule: object  # (seed) gives a list of (second, target)
    # Regular expressions that the first finding must all match. <key> stands for a property.
    names: tuple
    decoy: str  # and one that it must not
    names_without_root: tuple = None  # where an ordinary user can be told less
    server: str = "tomcat10"
    jdk: int = 17
    jvm_args: tuple = scenarios.QUIET_JVM
    surroundings: object = nothing_around
    setups: tuple = tuple(scenarios.SETUPS)
    check: object = None  # (outcome) yields further shortcomings of the planted variant


@dataclasses.dataclass
class Outcome:
    setup: scenarios.Setup
    planted: bool
    properties: dict
    requests: list
    messages: str  # what `start` and `stop` printed
    report: dict  # explain --json
    text: str  # explain


def _server_command(stage, jdk, plant, properties):
    folder = stage.apps / "servers/plants"
    scenario = scenarios.Scenario(
        plant.server, properties=tuple(f"{key}={value}" for key, value in properties.items()))
    return scenarios.server_command(stage, jdk, scenario, plant.jvm_args,
                                    [folder, (folder / "classpath").read_text().strip()])


def _warm_up(client, schedule):
    """The ids are odd, for a plant that must spare these requests."""
    for kind in sorted({target.split("/")[1] for _, target in schedule}):
        for together in (1, 8):
            client.run([(0, f"/{kind}/{2 * i + 1}?ms=1") for i in range(together)])


def record(stage, workdir, plant, setup, planted=True, jdk=None, seed=1):
    """Leaves the recording in `workdir`, as served.jfr."""
    jdk = jdk or harness.require_jdk(plant.jdk)
    everytick, user = harness.Everytick(stage.everytick, workdir, None), setup.user
    with contextlib.ExitStack() as stack:
        around = stack.enter_context(plant.surroundings(workdir, planted, user))
        properties = {"app": f"plants.{plant.app}", "planted": str(planted).lower(),
                      **around.properties}
        server = stack.enter_context(contextlib.closing(harness.Process(
            [*around.wrapper, *_server_command(stage, jdk, plant, properties)], user=user,
            cwd=workdir, start_new_session=True)))
        client = stack.enter_context(contextlib.closing(
            load.Client(("127.0.0.1", int(server.expect("READY"))), protocols.Http)))
        schedule = plant.schedule(seed)
        _warm_up(client, schedule)
        if around.before:
            around.before(server, client)
        stack.enter_context(scenarios.priority(server.pid))
        started = everytick("start", *setup.options, "-f", "served.jfr", server.pid, user=user)
        if around.during:
            around.during(server, client)
        requests = client.run(schedule)
        time.sleep(0.1)  # the client has its last reply a moment before the server is done with it
        stopped = everytick("stop", server.pid, user=user)
        assert server.finish() == 0, server.stderr
    report = json.loads(everytick("explain", "--json", "served.jfr", user=user).stdout)
    explained = everytick("explain", "served.jfr", user=user)
    return Outcome(setup, planted, properties, requests, started.stderr + stopped.stderr, report,
                   explained.stderr + explained.stdout)


def _check_planted(plant, outcome):
    first = next((finding["text"] for finding in outcome.report["findings"]
                  if finding["kind"] == "cause"), "")
    has_less = outcome.setup.user != harness.ROOT and plant.names_without_root is not None
    for pattern in plant.names_without_root if has_less else plant.names:
        for key, value in outcome.properties.items():
            pattern = pattern.replace(f"<{key}>", re.escape(str(value)))
        if not re.search(pattern, first):
            yield f"the first finding lacks {pattern}"
    if re.search(plant.decoy, first):
        yield f"the first finding names the decoy, {plant.decoy}"
    if plant.check:
        yield from plant.check(outcome)


def _check_healthy(outcome):
    """A busy machine can make any service slow, and then it is right to say so."""
    tail = outcome.report["served"]["tail"]
    if tail.get("verdict") == "culprit":
        culprit = tail["culprits"][0]
        if not {part["cause"] for part in [culprit, *culprit["behind"][:1]]} & {"runqueue", "cpu"}:
            yield "a healthy service has a culprit"
    if outcome.report["served"]["open"].get("stuck"):
        yield "a healthy service has stuck requests"


def shortcomings(plant, outcome):
    return list(_check_planted(plant, outcome) if outcome.planted else _check_healthy(outcome))
