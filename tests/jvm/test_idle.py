"""Idle threads of programs that no rule knows, the main thread under `run`, and --app."""

import json

import pytest

import activemq
import harness
from harness import ROOT


def explain(everytick, *args):
    return json.loads(everytick("explain", "--json", *args).stdout)


def first_cause(report):
    return next(finding["text"] for finding in report["findings"] if finding["kind"] == "cause")


def guessed(report):
    return {idle["frame"].rpartition(".")[2]: idle for idle in report["thread_time"]["idle"]
            if "frame" in idle}


@pytest.mark.skipif(not activemq.HOME.is_dir(), reason="needs Debian's activemq")
def test_a_brokers_flow_control_stands_out_among_idle_connections(stage, workdir, start_app,
                                                                  everytick):
    harness.require_root()
    plants = stage.apps / "servers/plants"
    classpath = [plants, stage.apps / "servers/javax", (plants / "classpath").read_text().strip()]
    with activemq.broker(workdir) as (broker, address):
        # With no window, the producer's messages hold up the broker's thread that reads them.
        start_app(harness.require_jdk(17), "plants.Shipping", classpath=classpath,
                  jvm_args=["-Dplanted=true", "-Dproducers=1", f"-Dbroker=tcp://{address}"])
        everytick("-e", "cpu,wall", "-d", 2, "-f", "wall.jfr", broker.pid)
        everytick("-e", "offcpu", "-d", 2, "-f", "offcpu.jfr", broker.pid, user=ROOT)
    for file in ("wall.jfr", "offcpu.jfr"):
        report = explain(everytick, file)
        parked, = (f["text"] for f in report["findings"] if f["text"].startswith("Parked"))
        assert "region.Queue.send" in parked and "for the broker's flow control" in parked
        assert guessed(report)["fill"]["threads"] >= 20
        time = report["thread_time"]["ms_by_cause"]
        assert time["io"] + time["sleep"] < time["park"] / 2, report["findings"]
    assert 'Woken by thread "ActiveMQ Transport' in parked


def test_run_leads_with_the_main_thread_and_keeps_its_patterns(any_jdk, stage, everytick):
    everytick("run", "-e", "wall", "--app", "Chores.main", "--idle", "Chores.poll", "-f", "run.jfr",
              "--", *stage.java_command(any_jdk, "Chores"))
    report = explain(everytick, "run.jfr")
    assert report["findings"][0]["text"].startswith("The main thread spent"), report["findings"]
    assert report["main_thread"]["ms_by_cause"]["park"] > 1000
    assert "Chores.main:20 (waiting for a future)" in first_cause(report)
    assert "named by --idle" in [idle["kind"] for idle in report["thread_time"]["idle"]]

    report = explain(everytick, "--app", "Chores", "run.jfr")
    assert "Chores.finish:24 (waiting for a future)" in first_cause(report)
    assert list(guessed(report)) == ["tick"]
    assert not guessed(explain(everytick, "--app", "Chores", "--busy", "Chores.tick", "run.jfr"))
    assert "--app matches no frame" in everytick("explain", "--app", "Chore", "run.jfr").stdout
