"""How a recording starts and ends when the JVM is slow, crowded or short of something."""

import json

import pytest

from harness import ROOT, run
from probing import order
from sampling import record, recording, wait_for_cpu


@pytest.mark.parametrize("threads", [0, 1, 2])
def test_an_agent_that_cannot_start_a_thread_says_so(any_jdk, start_app, everytick, stage, threads):
    env = {"LD_PRELOAD": stage.apps / "libfew_threads.so", "AGENT_THREADS": threads}
    app = start_app(any_jdk, "Napper", env=env)
    for _ in range(2):
        assert "cannot start another" in everytick("-d", 1, app.pid, status=1).stderr
    assert app.ask("still there") == "still there"
    assert app.finish() == 0 and app.stderr == ""


@pytest.mark.jdks(8, 17)
@pytest.mark.parametrize("recorded_before", [False, True])
def test_a_jvm_with_a_full_heap_is_not_called_frozen_or_ended(jdk, start_app, everytick,
                                                              recorded_before):
    # Without counters, the heap cannot be checked from outside.
    app = start_app(jdk, "FullHeap", jvm_args=["-Xmx16m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
                                               "-XX:+StartAttachListener"])
    if recorded_before:
        everytick("-d", "50ms", app.pid)
    assert app.ask("") == "READY"
    assert "heap" in everytick("-d", 1, app.pid, status=1).stderr
    assert app.finish() == 0


@pytest.mark.jdks(17)
def test_a_dump_waits_for_a_long_collection(jdk, start_app, everytick, stage):
    slow = f"-agentpath:{stage.apps}/libslow_collection.so=4"
    app = start_app(jdk, "Allocating", jvm_args=[slow, "-XX:+UseSerialGC", "-Xmn400m"])
    with recording(everytick, app, "-e", "alloc", "--live", "-i", "64k"):
        leaked = int(order(app, "leak"))
        live = everytick.collapsed("dump", "--live", app.pid)
    assert live.weight(r"Allocating\.leak") == pytest.approx(leaked, rel=0.2)


@pytest.mark.jdks(17)
def test_waits_are_not_dated_back_to_an_earlier_start(jdk, start_app, everytick, workdir):
    app = start_app(jdk, "Napper")
    result = record(everytick, app, 0.3, "-e", "wall,offcpu", user=ROOT)
    printed = run([jdk.tool("jfr"), "print", "--json", "--stack-depth", 0, "--events",
                   "everytick.OffCpuWait", workdir / result.path]).stdout
    waits = [event["values"] for event in json.loads(printed)["recording"]["events"]]
    naps = [float(wait["duration"].strip("PTS")) for wait in waits
            if wait["activity"] == "sleep" and "napper" in str(wait)]
    # A sleep ends at its timer, however long the thread then waits for a CPU.
    assert naps[0] < 0.05


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_starting_and_ending_threads_lose_no_samples(any_jdk, start_app, everytick, engine):
    app = start_app(any_jdk, "ThreadStorm")
    with recording(everytick, app, "-e", "cpu", "-i", "1ms", "--engine", engine,
                   user=ROOT) as result:
        wait_for_cpu(app, 1.5)
    stacks = result.collapsed()
    assert stacks.share(r"^\[lost\]") < 0.02
    assert stacks.share(r"ThreadStorm\.storm;.*;pthread_create;") > 0.01
