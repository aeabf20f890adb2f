"""Something fails during a recording. The JVM must not notice, and the user must be told."""

import os
import signal
import time
from pathlib import Path

import harness
from lifecycle_scenarios import assert_clear_ending
from recorders import await_end, await_samples
from trial import HANG_SECONDS, ask, holdings, scenario


def start_recorder(trial, app, sampling):
    """Returns the pid of a background recorder, once it has samples."""
    trial.everytick("start", *sampling, app.pid)
    return await_samples(trial.everytick, app.pid)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@scenario()
def stopped_recorder(trial):
    """The recorder stands still while samples pour in. The agent drops them, and counts."""
    app = trial.jvm("Recursion", flight_recorder=False)
    before = cpu_seconds(app.pid)
    recorder = start_recorder(trial, app, trial.sampling(["cpu"], interval="100us"))
    frozen = cpu_seconds(app.pid)
    os.kill(recorder, signal.SIGSTOP)
    try:
        for _ in trial.rounds():
            time.sleep(0.5)
            trial.check_health(app)
    finally:
        os.kill(recorder, signal.SIGCONT)
    least = cpu_seconds(app.pid) - frozen
    report = trial.count(trial.everytick("stop", "-o", "json", app.pid).stdout)
    most = cpu_seconds(app.pid) - before
    cpu = {name: value for name, value in report["events"]["cpu"].items() if "top_" not in name}
    sampled, lost = cpu["total_ms"] / 1000, cpu["lost"] * cpu["interval"] / 1e9
    story = f"the JVM used {least:.2f} to {most:.2f} s of CPU, but the report has {cpu}"
    assert least - 0.03 < cpu["process_cpu_ms"] / 1000 < most + 0.03, story
    assert sampled < 1.1 * most + 0.05 and sampled + lost > 0.8 * least, story


@scenario()
def killed_recorder(trial):
    """The recorder is killed at any moment. The agent stops, and serves the next one."""
    app = trial.jvm(flight_recorder=False)
    trial.record(app, 0.1)
    held = holdings(app.pid)
    for _ in trial.rounds():
        loop = ["--loop", "1s", "-f", "killed-%t.jfr"] * (trial.random.random() < 0.3)
        recorder = trial.spawn([trial.stage.everytick, *trial.sampling(), *loop, app.pid])
        time.sleep(trial.random.uniform(0, 1.6 if loop else 0.8))
        recorder.close()
        trial.totals["attach cycles"] += 1
        harness.wait_until(lambda: not holdings(app.pid) - held, "the agent to stop", HANG_SECONDS)
    trial.record_workloads(app, 0.1)


@scenario()
def killed_jvm(trial):
    """The JVM is killed. What was recorded is written, and marked as partial."""
    app = trial.jvm("Recursion", watch=False)
    recorder = start_recorder(trial, app, [*trial.sampling(), "-f", "last.jfr"])
    time.sleep(trial.random.uniform(0, trial.seconds))
    app.close()
    await_end(recorder)
    report = trial.count(trial.everytick("convert", "last.jfr", "-o", "json", status=3).stdout)
    assert report["recording"]["partial"] and report["events"]["cpu"]["samples"] > 0


@scenario()
def frozen_jvm(trial):
    """The JVM is frozen, before the attach or at some moment of a recording."""
    app = trial.jvm(flight_recorder=False)
    for _ in trial.rounds():
        recorder = trial.spawn([trial.stage.everytick, *trial.sampling(), "-d", "300ms", app.pid])
        time.sleep(trial.random.choice([0, trial.random.uniform(0, 0.8)]))
        app.signal(signal.SIGSTOP)
        # Long trials keep it frozen until the recorder gives up.
        if trial.seconds < 10:
            time.sleep(trial.seconds / 2)
        else:
            recorder.wait(HANG_SECONDS)
        app.signal(signal.SIGCONT)
        assert_clear_ending(recorder.wait(HANG_SECONDS), recorder.stderr)
        ask(app, "progress")
        ask(app, "stall")
    harness.wait_until(lambda: trial.everytick("-d", "100ms", app.pid, status=None).returncode == 0,
                       "the JVM to be recorded again", HANG_SECONDS)
    trial.record_workloads(app, 0.1)


@scenario(root=True)
def full_disk(trial):
    """The output's disk fills up."""
    app = trial.jvm("Recursion")
    (trial.folder / "disk").mkdir()
    small_disk = ["unshare", "--mount", "sh", "-c",
                  'mount -t tmpfs -o size=4k none disk && exec "$@"', "sh"]
    for _ in trial.rounds():
        output = trial.random.choice(["out.jfr", "out.html", "out.collapsed"])
        result = trial.everytick(*trial.sampling(), "-d", "700ms", "-f", f"disk/{output}", app.pid,
                                 wrapper=small_disk, status=None)
        assert_clear_ending(result.returncode, result.stderr, (1, 3))
        assert "the disk is full" in result.stderr, result.stderr
        trial.totals["attach cycles"] += 1
    trial.record_workloads(app, 0.1)


def failing_allocations(trial, module, one_in):
    (trial.folder / "failures").touch()
    (trial.folder / "failures").chmod(0o666)
    return {"LD_PRELOAD": trial.stage.apps / "libfailing_malloc.so", "FAIL_IN": module,
            "FAIL_ONE_IN": one_in, "FAIL_SEED": trial.random.randrange(1 << 32),
            "FAIL_LOG": trial.folder / "failures"}


def record_despite_failures(trial, app, environment):
    """Goes on past the trial's time, if need be, until an allocation has failed."""
    def attempt():
        output = trial.random.choice(["jfr", "html", "json", "collapsed", "pprof", "text"])
        result = trial.everytick(*trial.sampling(), "-d", "100ms", "-o", output, "-f", "out",
                                 app.pid, env=environment(), status=None)
        assert_clear_ending(result.returncode, result.stderr)
        trial.check_health(app)
        if result.returncode == 0 and output == "json":
            trial.count((trial.folder / "out").read_text())
        else:
            trial.totals["attach cycles"] += 1
        return (trial.folder / "failures").stat().st_size

    for _ in trial.rounds():
        attempt()
    harness.wait_until(attempt, "an allocation to fail", HANG_SECONDS)


@scenario(records=False)
def agent_out_of_memory(trial):
    """The agent's calls of malloc and mmap fail at random."""
    environment = failing_allocations(trial, "libeverytick", trial.random.choice([5, 20, 50]))
    record_despite_failures(trial, trial.jvm("ShortThreads", env=environment), dict)


@scenario()
def recorder_out_of_memory(trial):
    """The recorder's calls of malloc and mmap fail at random."""
    app = trial.jvm()
    record_despite_failures(trial, app, lambda: failing_allocations(
        trial, "bin/everytick", trial.random.choice([30, 300, 3000])))
    trial.record_workloads(app, 0.1)
