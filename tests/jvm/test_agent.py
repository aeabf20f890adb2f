"""How a recording starts and ends when the JVM is slow, crowded or short of something."""

import json
import re

import pytest

from harness import ROOT, run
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
        leaked = int(app.ask("leak"))
        live = everytick.collapsed("dump", "--live", app.pid)
    assert live.weight(r"Allocating\.leak") == pytest.approx(leaked, rel=0.2)
