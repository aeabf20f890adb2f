"""Recordings start and end at the worst moments, and in the worst places."""

import contextlib
import os
import re
import signal
import socket
import time
import types
from pathlib import Path

import harness
from recorders import await_samples
from trial import HANG_SECONDS, ask, holdings, memory_kb, scenario

# With the heap touched in advance and no C2, what changes in the JVM's memory is the agent's doing.
STEADY_MEMORY = ["-Xms256m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"]
LEAK_LIMIT_KB = 4096


def assert_clear_ending(status, stderr, allowed=(0, 1, 3)):
    assert status in allowed, f"everytick ended with status {status}:\n{stderr}"
    assert status == 0 or "everytick: " in stderr, f"status {status} came with no message"


def memory(app):
    return {"malloc": ask(app, "heap") // 1024, "resident": memory_kb(app.pid, "VmRSS")}


def settled_holdings(app):
    """The least of a few looks, since the JVM opens files for a moment by itself."""
    least = holdings(app.pid)
    for _ in range(5):
        time.sleep(0.02)
        least &= holdings(app.pid)
    return least


@scenario()
def start_stop_cycles(trial):
    """Up to 1,000 recordings of one JVM, which must leak no memory, descriptor, thread or timer."""
    app = trial.jvm(gc="Serial", flight_recorder=False, flags=STEADY_MEMORY)
    everything = ["cpu", "wall", "lock", "span", *["alloc"] * (trial.jdk.version >= 11)]
    for walker in ("asgct", "vm"):
        trial.record(app, 0.2, trial.sampling(everything, engine="timer", walker=walker,
                                              live="alloc" in everything))
    held, used = settled_holdings(app), memory(app)
    for _ in trial.rounds(most=1000):
        with trial.recording(app):
            pass
    harness.wait_until(lambda: not holdings(app.pid) - held, f"a return to {held}", HANG_SECONDS)
    growth = {name: now - used[name] for name, now in memory(app).items()}
    assert growth["malloc"] < LEAK_LIMIT_KB, f"the JVM grew, in kB: {growth}"
    assert growth["resident"] < 4 * LEAK_LIMIT_KB, f"the JVM grew, in kB: {growth}"


@scenario()
def two_copies(trial):
    """Two installations attach at once, and then in turn."""
    other = trial.enter_context(contextlib.closing(harness.Stage()))
    app = trial.jvm()
    for _ in trial.rounds():
        racers = [trial.spawn([stage.everytick, *trial.sampling(), "-d", "300ms", "-o", "json",
                               app.pid]) for stage in (trial.stage, other, trial.stage)]
        for racer in racers:
            assert_clear_ending(racer.wait(HANG_SECONDS), racer.stderr, (0, 1))
        winners = [trial.count(racer.stdout) for racer in racers if racer.wait() == 0]
        assert winners, "none of them recorded:\n" + "".join(racer.stderr for racer in racers)
        trial.record(app, 0.1, command=other.everytick)
        trial.record_workloads(app, 0.1)


@scenario(records=False)
def exit_races(trial):
    """Start, dump and stop race System.exit, SIGTERM and the end of main."""
    for _ in trial.rounds():
        from_start = trial.random.random() < 0.3
        agent = trial.stage.agentpath("start,event=cpu+wall,interval=1ms,file=exit-%p.jfr")
        app = trial.jvm(flags=[agent] * from_start, watch=False)
        action = trial.random.choice(["dump", "stop", *["start"] * (not from_start)])
        if action != "start" and not from_start:
            trial.everytick("start", *trial.sampling(), app.pid)
            await_samples(trial.everytick, app.pid, least=1)
        options = trial.sampling() if action == "start" else ["-f", "racer.jfr"]
        racer = trial.spawn([trial.stage.everytick, action, *options, app.pid])
        time.sleep(trial.random.uniform(0, 0.4 if action == "start" else 0.02))
        end, status = trial.random.choice([(lambda: app.send("exit"), 42), (app.finish, 0),
                                           (lambda: app.signal(signal.SIGTERM), 143)])
        end()
        assert app.wait(HANG_SECONDS) == status
        assert_clear_ending(racer.wait(HANG_SECONDS), racer.stderr)
        trial.check_output(app)
        if action != "start" and racer.wait() == 0:
            report = trial.count(trial.everytick("convert", "racer.jfr", "-o", "json").stdout)
            assert any(event["samples"] for event in report["events"].values()), report
        else:
            trial.totals["attach cycles"] += 1


@scenario()
def unready_targets(trial):
    """A program that is no JVM but has a dead JVM's pid, a JVM with -Xrs, and one just started."""
    bystander = trial.spawn(["cat"])
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(f"/tmp/.java_pid{bystander.pid}")
    trial.callback(os.unlink, f"/tmp/.java_pid{bystander.pid}")
    trial.everytick("-d", "100ms", bystander.pid, status=1)
    assert bystander.ask("alive") == "alive"

    deaf = trial.jvm(flags=["-Xrs"], watch=False)
    trial.record_workloads(deaf, 0.1)
    os.unlink(f"/tmp/.java_pid{deaf.pid}")
    trial.everytick("-d", "100ms", deaf.pid, status=1)
    assert deaf.finish() == 0

    for _ in trial.rounds():
        app = trial.jvm(ready=False, watch=False)
        time.sleep(trial.random.uniform(0, 0.1))
        result = trial.everytick(*trial.sampling(), "-d", "100ms", app.pid, status=None)
        assert_clear_ending(result.returncode, result.stderr, (0, 1))
        app.expect("READY")
        trial.finish(app)


def contained_jvm(trial, tmp_options):
    """Returns the process to talk to, and the JVM as the host sees it."""
    setup = (f'mount -t tmpfs none /mnt && cp -r "{trial.stage.apps}" /mnt/apps && '
             f'mount -t tmpfs -o {tmp_options} none /tmp && cd /mnt && exec "$@"')
    command = [str(word).replace(str(trial.stage.apps), "/mnt/apps") for word in
               trial.stage.java_command(trial.jdk, "stress.Stress", 1, "Service",
                                        jvm_args=trial.jvm_flags(flight_recorder=False))]
    app = trial.spawn(["unshare", "--pid", "--mount", "--net", "--mount-proc", "--kill-child",
                       "sh", "-c", setup, "sh", *command])
    app.expect("READY")
    child = Path(f"/proc/{app.pid}/task/{app.pid}/children").read_text()
    return app, types.SimpleNamespace(pid=int(child), workloads=["Service"])


@scenario(root=True)
def containers(trial):
    """Own pid, mount and network namespaces, with /tmp noexec or read-only."""
    app, jvm = contained_jvm(trial, "noexec")
    trial.record_workloads(jvm)
    for _ in trial.rounds():
        trial.record(jvm)
    root = Path(f"/proc/{jvm.pid}/root")
    left = [path for folder in ("tmp", "mnt") for path in root.glob(f"{folder}/*everytick*")]
    assert not left, f"left behind: {left}"
    trial.finish(app)

    app, jvm = contained_jvm(trial, "ro")
    assert "-agentpath" in trial.everytick("-d", "100ms", jvm.pid, status=1).stderr
    trial.finish(app)


@scenario(root=True)
def no_perf_refresh(trial):
    """The ioctl that froze hosts on Linux 6.16 and 6.17 is never issued."""
    app = trial.jvm("ShortThreads")
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "ioctl,perf_event_open", "-o", "calls.txt"]
    for engine in ("perf", "bpf"):
        trial.record(app, 0.3, trial.sampling(["cpu", "page-faults"], engine=engine),
                     wrapper=tracer)
        calls = (trial.folder / "calls.txt").read_text()
        assert re.search(r"perf_event_open\(", calls) and "PERF_EVENT_IOC_REFRESH" not in calls
