"""A JVM near one of its limits is recorded or refused, and is never harmed."""

import contextlib

import harness
from limits import MIB, Cgroup, rlimit_for_room
from trial import HANG_SECONDS, holdings, scenario

# The JVM must not meet the limit by itself: no threads come later, and the heap is resident.
STEADY = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1",
          "-XX:CICompilerCount=1"]


def steady_jvm(trial, wrapper=()):
    return trial.jvm(flags=STEADY, wrapper=wrapper, gc="Serial", flight_recorder=False)


def record_or_be_refused(trial, app, wrapper=()):
    """Returns whether it recorded. It may have ended early, to spare the JVM's memory."""
    result = trial.everytick(*trial.sampling(), "-d", "300ms", "-o", "json", app.pid,
                             wrapper=wrapper, status=None)
    expected = {0: "", 1: "is short of", 3: "to leave the JVM its memory"}
    assert expected.get(result.returncode, "no such status") in result.stderr, result.stderr
    if result.returncode != 1:
        trial.count(result.stdout)
    harness.wait_until(lambda: not holdings(app.pid)["threads"], "the agent to stop", HANG_SECONDS)
    trial.check_health(app)
    return result.returncode != 1


def approach_cgroup_limit(trial, controller, leave, least, ample):
    group = trial.enter_context(contextlib.closing(Cgroup(controller)))
    app = steady_jvm(trial, group.wrapper)
    leave(group, least)
    assert not record_or_be_refused(trial, app)
    for _ in trial.rounds():
        leave(group, trial.random.randrange(least, ample))
        record_or_be_refused(trial, app, trial.random.choice([(), group.wrapper]))
    leave(group, ample)
    assert record_or_be_refused(trial, app, group.wrapper)


@scenario(root=True)
def thread_limit(trial):
    """The JVM's cgroup allows only a few more threads. The recorder is in it, or outside."""
    approach_cgroup_limit(trial, "pids", Cgroup.leave_threads, 1, 12)


@scenario(root=True)
def memory_limit(trial):
    """The JVM's cgroup has little memory left. The recorder is in it, or outside."""
    approach_cgroup_limit(trial, "memory", Cgroup.leave_memory, 5 * MIB, 80 * MIB)


@scenario()
def descriptor_limit(trial):
    """The JVM may open only a few more files."""
    app = steady_jvm(trial)
    trial.check_health(app)
    for _ in trial.rounds():
        harness.run(rlimit_for_room(app.pid, "nofile", trial.random.randrange(2, 12)))
        record_or_be_refused(trial, app)
    harness.run(rlimit_for_room(app.pid, "nofile", 12))
    assert record_or_be_refused(trial, app)
