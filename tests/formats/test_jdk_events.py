"""The JDK's events, against what the JVM that recorded them measured."""

import re
from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.jdks(21, 25)


def record(stage, jdk, folder, *scenes, flags=()):
    """Returns each scene's own measurement."""
    command = stage.java_command(jdk, "FlightScenes", *scenes, jvm_args=flags)
    lines = harness.run(command, cwd=folder).stdout.splitlines()
    return {scene: int(number) for scene, number in map(str.split, lines)}


def test_allocations_and_pauses_are_those_of_the_recording(stage, jdk, everytick, workdir):
    measured = record(stage, jdk, workdir, "allocations", "collections", flags=["-XX:+UseG1GC"])
    report = everytick.json("convert", "allocations.jfr")
    assert report["events"]["alloc"]["weight"] == pytest.approx(measured["allocations"], rel=0.1)
    assert "allocations are left out" in report["recording"]["warnings"][0]

    pauses = everytick.json("convert", "collections.jfr")["gc"]["pauses"]
    asked = [pause for pause in pauses if pause["cause"] == "System.gc()"]
    assert len(asked) == measured["collections"] and all(p["duration_ms"] > 0 for p in asked)


def test_each_wait_has_its_cause(stage, jdk, everytick, workdir):
    port = record(stage, jdk, workdir, "waits")["waits"]
    causes = {"sleeper": "sleep", "parker": "park", "writer": "disk", "waiter": "park",
              "enterer": "lock", "locker": "lock", "reader": "network"}
    for thread, cause in causes.items():
        report = everytick.json("convert", "waits.jfr", "-t", "-I", f"[{thread} *")
        times = report["events"]["offcpu"]["ms_by_activity"]
        assert times[cause] > 0 and times["unknown"] == 0, thread
    offcpu = everytick.json("convert", "waits.jfr", "-t", "-I", "[enterer *")["events"]["offcpu"]
    assert offcpu["interval"] == 5_000_000 and offcpu["wakers"][0]["waker"] == "main"

    explained = everytick("explain", "waits.jfr")
    assert "Sleeping" in explained.stdout
    assert re.search(r"up to 5\.00 ms.*jdk\.SocketWrite.* switched off", explained.stderr)
    assert re.search(r"left out.*shop\.Order", explained.stderr)

    everytick("convert", "waits.jfr", "-f", "ours.jfr")
    printed = harness.run([jdk.tool("jfr"), "print", "--events", "everytick.OffCpuWait",
                           Path(workdir, "ours.jfr")]).stdout
    assert f'peer = "127.0.0.1:{port}"' in printed and 'file = "written.txt"' in printed


def test_an_allocation_stall_is_a_wait_for_the_collector(stage, jdk, everytick, workdir):
    record(stage, jdk, workdir, "stalls", flags=["-XX:+UseZGC", "-Xmx64m"])
    times = everytick.json("convert", "stalls.jfr")["events"]["offcpu"]["ms_by_activity"]
    assert times["gc"] == sum(times.values()) > 0


def test_safepoints_are_known_by_their_operations(stage, jdk, everytick, workdir):
    dumps = record(stage, jdk, workdir, "safepoints")["safepoints"]
    stops = everytick.json("convert", "safepoints.jfr")["stops"]
    assert [stop["count"] for stop in stops if stop.get("operation") == "ThreadDump"] == [dumps]
    assert sum(stop["count"] for stop in stops if stop["stop"] == "time_to_safepoint") >= dumps
