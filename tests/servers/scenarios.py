"""Real servers with one planted behaviour each, and how to record one under load."""

import contextlib
import ctypes
import dataclasses
import json
import os
import random
import time

import pytest

import bystanders
import harness
import load
import protocols
from harness import ROOT

# name: the folder of its classes, its main class, its protocol
SERVERS = {
    "tomcat9": ("javax", "TomcatServer", protocols.Http),
    "tomcat10": ("jakarta", "TomcatServer", protocols.Http),
    "spring": ("javax", "SpringServer", protocols.Http),
    "jetty": ("javax", "JettyServer", protocols.Http),
    "netty": ("javax", "NettyServer", protocols.Http),
    "jdk": ("javax", "JdkServer", protocols.Http),
    "grpc": ("javax", "GrpcServer", protocols.Grpc),
    "zookeeper": ("javax", "ZooKeeper", protocols.ZooKeeper),
    "broker": ("javax", "Broker", None),
}
COUNT, RATE = 300, 150
# Delays this long stand clear of the waits for a CPU on a busy machine.
USUAL_MS, SLOW_MS = 80, 400
SILENCE_SECONDS = 0.5
CLONE_NEWNET = 0x40000000


def some_slow(kind, usual_ms=USUAL_MS):
    """One request in 25 is slow."""
    def schedule(seed, count):
        slow = random.Random(seed).sample(range(count), count // 25)
        return [(due, f"/{kind}/{1000 + i}?ms={SLOW_MS if i in slow else usual_ms}")
                for i, due in enumerate(load.arrivals(seed, count, RATE))]
    return schedule


def burst(seed, count):
    """A third of the requests come at once, to WORKERS_IN_BURST that just keep up with the rest."""
    steady = load.arrivals(seed, count - count // 3, RATE * 2 / 3)
    return [(due, f"/orders/{1000 + i}?ms=40")
            for i, due in enumerate(steady + [steady[len(steady) // 3]] * (count // 3))]


def stalled_loop(seed, count):
    """Netty's event loop is blocked once, by a task that is part of no reply."""
    schedule = [(due, f"/orders/{1000 + i}?ms={USUAL_MS}")
                for i, due in enumerate(load.arrivals(seed, count - 1, RATE))]
    return schedule + [(schedule[count // 3][0], "/stall/1?ms=700")]


def one_at_a_time(seed, count):
    """For ZooKeeper, which serves all reads on one thread."""
    return [(due, f"/orders/{1000 + i}?ms=2")
            for i, due in enumerate(load.arrivals(seed, count, RATE))]


WORKERS_IN_BURST = 8


@dataclasses.dataclass(frozen=True)
class Scenario:
    server: str
    schedule: object = None  # (seed, count) gives a list of (second, target)
    cause: str = None  # of the tail
    frame: str = None  # where the tail's time goes
    properties: tuple = ()  # see Setup.java
    jdk: int = 17
    tls: bool = False
    address: str = "127.0.0.1"
    own_network: bool = False
    deadlocked: int = 0  # further requests, which never end
    bystander: object = None
    waits_in_socket: bool = False  # where only the kernel sees it


def _table():
    sleeps = {"cause": "sleep", "frame": "Work.findOrder"}
    queries = {"cause": "io", "frame": "Work.queryDatabase"}
    plain = {"schedule": some_slow("orders"), **sleeps}
    servlets = ("tomcat9", "tomcat10", "jetty")
    http = (*servlets, "netty", "jdk")
    rows = [
        ("plain", (*http, "spring", "grpc"), plain),
        ("plain", ("zookeeper",), {"schedule": one_at_a_time}),
        ("filter", (*servlets, "spring"),
         {"schedule": some_slow("filtered"), "cause": "sleep", "frame": "SlowFilter.checkToken"}),
        ("async", (*servlets, "spring", "jdk"), {"schedule": some_slow("async"), **sleeps}),
        ("dispatch", servlets, {"schedule": some_slow("dispatch"), **sleeps}),
        ("error", servlets, {"schedule": some_slow("error"), **sleeps}),
        ("exhausted", (*http, "grpc"),
         {"schedule": burst, "cause": "queue", "properties": (f"workers={WORKERS_IN_BURST}",)}),
        ("blocked", ("netty",),
         {"schedule": stalled_loop, "cause": "queue", "waits_in_socket": True}),
        ("hops", ("tomcat10", "spring", "netty", "grpc"),
         {"schedule": some_slow("hops"), **queries}),
        ("tls", http, {**plain, "tls": True}),
        ("ipv6", ("tomcat10", "netty"), {**plain, "address": "::1"}),
        ("namespace", ("tomcat10", "netty"), {**plain, "own_network": True}),
        ("virtual", ("tomcat10", "netty", "jdk"),
         {**plain, "jdk": 21, "properties": ("virtual=true",)}),
        ("deadlock", (*http, "grpc"), {**plain, "deadlocked": 6}),
        ("websocket", ("tomcat10", "netty"), {"bystander": bystanders.websockets}),
        ("oneway", ("broker",), {"bystander": bystanders.one_way_messages}),
        ("idle", http, {"bystander": bystanders.idle_connections}),
    ]
    return {f"{server}-{name}": Scenario(server, **fields)
            for name, servers, fields in rows for server in servers}


SCENARIOS = _table()


def server_command(stage, jdk, scenario, jvm_args=()):
    folder, main, _ = SERVERS[scenario.server]
    classes = stage.apps / "servers" / folder
    if not (classes / "classpath").exists():
        pytest.skip("Debian's servers are not installed: run `make setup test-apps`")
    properties = [*scenario.properties, f"address={scenario.address}"]
    if scenario.tls:
        properties.append(f"keystore={stage.apps}/servers/key.p12")
    return stage.java_command(
        jdk, f"servers.{main}", jvm_args=[*jvm_args, *(f"-D{text}" for text in properties)],
        classpath=[classes, (classes / "classpath").read_text().strip()])


@contextlib.contextmanager
def _new_network():
    """Sockets and children that this thread makes meanwhile are in a new network namespace."""
    harness.require_root()
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            harness.run([harness.require_tool("ip"), "link", "set", "lo", "up"])
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


@dataclasses.dataclass
class Outcome:
    requests: list  # that were answered during the recording
    unanswered: list
    stopping: int  # time.time_ns() just before the recording was stopped, and just after
    stopped: int
    messages: str  # what `start` and `stop` printed
    report: dict  # explain --json

    def client_ms(self, inside_jvm=False):
        return [(request.answered - (request.seen if inside_jvm else request.sent)) / 1e6
                for request in self.requests]


def default_options(user):
    return ["-e", "all"] if user == ROOT else ["-e", "cpu,wall", "--span", "auto"]


def record(stage, workdir, scenario, user, options=None, jdk=None, seed=1, count=COUNT):
    """Starts the server, warms it up, and records it under load to served.jfr in `workdir`."""
    jdk = jdk or harness.require_jdk(scenario.jdk)
    everytick = harness.Everytick(stage.everytick, workdir, None)
    with contextlib.ExitStack() as stack:
        def closing(thing):
            return stack.enter_context(contextlib.closing(thing))

        outside = []
        if scenario.own_network:
            home = stack.enter_context(open("/proc/thread-self/ns/net"))
            outside = [harness.require_tool("nsenter"),
                       f"--net=/proc/{os.getpid()}/fd/{home.fileno()}"]
            stack.enter_context(_new_network())

        def command(*args):
            return harness.run([*outside, everytick.path, *args], user=user, cwd=workdir)

        # With little to compile and no collection, what was planted is the only cause.
        quiet = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms512m", "-Xmn400m"]
        server = closing(harness.Process(server_command(stage, jdk, scenario, quiet), user=user,
                                         cwd=workdir))
        address = scenario.address, int(server.expect("READY"))
        client = closing(load.Client(address, SERVERS[scenario.server][2], scenario.tls))
        if scenario.schedule:
            kind = scenario.schedule(seed, count)[0][1].split("/")[1]
            for together in (1, 12):
                client.run([(0, f"/{kind}/{i}?ms=1") for i in range(together)])
        if scenario.bystander:
            steps = closing(scenario.bystander(address))
            next(steps)

        started = command("start", *(options or default_options(user)), "-f", "served.jfr",
                          server.pid)
        unanswered = [request for i in range(scenario.deadlocked)
                      for request in client.send(f"/deadlock/{i}?ms=0")]
        requests = client.run(scenario.schedule(seed, count)) if scenario.schedule else []
        for _ in range(bystanders.STEPS if scenario.bystander else 0):
            next(steps)
            time.sleep(SILENCE_SECONDS)
        stopping = time.time_ns()
        stopped = command("stop", server.pid)
        times = stopping, time.time_ns()
        assert server.finish() == 0, server.stderr
    report = json.loads(everytick("explain", "--json", "served.jfr", user=user).stdout)
    return Outcome(requests, unanswered, *times, started.stderr + stopped.stderr, report)
