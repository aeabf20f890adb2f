"""Every kind of deadlock is found on every JDK, and no other long wait is called one."""

import json
import signal

import pytest

from harness import NOBODY, ROOT, wait_until

ACCOUNT, LEDGER = ("monitor", "Deadlocked$Account"), ("monitor", "Deadlocked$Ledger")
CLASS = "monitor", "java.lang.Class"
LOCK = "lock", "java.util.concurrent.locks.ReentrantLock$NonfairSync"
WRITE = "lock", "java.util.concurrent.locks.ReentrantReadWriteLock$NonfairSync"
# What the threads of each cycle hold. Each wants the next one's.
CYCLES = {"monitors": [ACCOUNT, LEDGER], "locks": [LOCK, WRITE], "mixed": [ACCOUNT, LOCK, CLASS],
          "notified": [ACCOUNT, LEDGER]}
JDK_25_LOCKING = ["-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"]


def begin(app, scenes):
    app.send(scenes)
    app.expect("BEGUN")


def explain(everytick, status=0):
    return json.loads(everytick("explain", "--json", "d.jfr", status=status).stdout)


def check_cycles(report, scenes):
    found = {each["cycle"][0]["thread"].split("-")[0]: each for each in report["deadlocks"]}
    assert sorted(found) == sorted(scenes)
    for scene, deadlock in found.items():
        held = CYCLES[scene]
        assert len(deadlock["cycle"]) == len(held)
        for member in deadlock["cycle"]:
            own = int(member["thread"][-1])
            other = (own + 1) % len(held)
            assert member["held_by"] == f"{scene}-{other}"
            assert tuple(member["holds"].values()) == held[own]
            assert tuple(member["wants"].values()) == held[other]
            assert member["frame"].startswith("Deadlocked.") and member["line"] > 0
    assert report["findings"][0]["text"].startswith("Deadlock: ")
    return found


def test_cycles_from_before_and_during_a_recording(jdk, start_app, everytick):
    user = NOBODY if jdk.version in (8, 17, 25) else ROOT
    app = start_app(jdk, "Deadlocked", user=user)
    begin(app, "monitors timed chain gc")
    everytick("start", "-e", "wall", "-f", "d.jfr", app.pid, user=user)
    begin(app, "locks mixed notified gc")
    everytick("stop", app.pid, user=user)
    found = check_cycles(explain(everytick), CYCLES)
    assert [each["thread"] for each in found["monitors"]["behind"]] == ["monitors-behind"]


@pytest.mark.jdks(25)
@pytest.mark.parametrize("flags", [JDK_25_LOCKING, ["-XX:LockingMode=1", "-Xcheck:jni"]],
                         ids=["compact", "legacy"])
def test_other_ways_of_locking_and_no_wall_samples(jdk, start_app, everytick, flags):
    app = start_app(jdk, "Deadlocked", jvm_args=flags)
    begin(app, "monitors notified timed chain")
    everytick("-e", "cpu", "-d", "50ms", "-f", "d.jfr", app.pid)
    found = check_cycles(explain(everytick), ["monitors", "notified"])
    assert found["monitors"]["since_ms"] is None
    assert "JNI" not in app.stdout + app.stderr


def test_a_jvm_that_is_killed_leaves_its_deadlock(any_jdk, start_app, everytick, workdir):
    app = start_app(any_jdk, "Deadlocked")
    begin(app, "locks")
    everytick("start", "-e", "wall", "-f", "d.jfr", app.pid)
    wait_until(lambda: "deadlocks" in everytick.json("dump", app.pid), "the deadlock to be found")
    app.signal(signal.SIGKILL)
    wait_until((workdir / "d.jfr").exists, "the file to be written")
    assert check_cycles(explain(everytick, status=None), ["locks"])["locks"]["before_recording"]
