"""Bad input gets one message and a status, before anything starts."""

import os
import re

import pytest

import harness
from harness import NOBODY

NO_SUCH_PID = 2 ** 22 + 1


def refusal(everytick, *args, **options):
    result = everytick(*args, **options)
    assert result.stdout == ""
    assert re.fullmatch(r"everytick: [^\n]+\n", result.stderr), result.stderr
    return result.stderr


@pytest.mark.parametrize("args, expected", [
    ([], "expected a PID or a command"),
    (["-d", "5"], "expected PID"),
    (["--duraton", "5", "1"], "did you mean '--duration'?"),
    (["-e", "wal", "1"], "did you mean 'wall'?"),
    (["stat", "1"], "did you mean 'everytick start'?"),
    (["1", "2"], "unexpected argument '2'"),
    (["run"], "see 'everytick run --help'"),
    (["stop", "-d", "5", "1"], "this command does not take it"),
    (["--engine", "\x1b[2J", "1"], r"'\x1b[2J' is not one of"),
])
def test_wrong_usage(everytick, args, expected):
    assert expected in refusal(everytick, *args, status=2)


@pytest.mark.parametrize("args, expected", [
    ([NO_SUCH_PID], str(NO_SUCH_PID)),
    (["start", NO_SUCH_PID], str(NO_SUCH_PID)),
    (["-e", "wall", "start", NO_SUCH_PID], str(NO_SUCH_PID)),
    (["99999999999999999999"], "is not a process id"),
    (["NoSuchMainClass"], "no running JVM is called 'NoSuchMainClass'"),
    (["doctr"], "did you mean 'everytick doctor'?"),
    (["stop", NO_SUCH_PID], "has no background recording"),
    (["status", NO_SUCH_PID], "has no background recording"),
])
def test_no_such_target(everytick, args, expected):
    assert expected in refusal(everytick, *args, status=1)


@pytest.mark.parametrize("args, expected", [
    (["-f", "missing/out.html"], "its folder does not exist"),
    (["-f", "."], "Is a directory"),
    (["-f", "/proc/version/x"], "Not a directory"),
    (["-f", "/out.html"], "Permission denied"),
    (["-f", "x" * 5000], "File name too long"),
])
def test_run_refuses_before_the_program_starts(everytick, workdir, args, expected):
    assert expected in refusal(everytick, "run", *args, "touch", "ran", status=1, user=NOBODY)
    assert os.listdir(workdir) == []


@pytest.mark.parametrize("event, expected", [
    ("wal", "did you mean 'wall'?"), ("no-such-event", "unknown event 'no-such-event'"),
    ("page-fualts", "did you mean 'page-faults'?"), ("cycles:q", "its modifiers"),
    ("live", "give the option --live"),
])
def test_an_unknown_event_is_wrong_usage_however_it_is_spelled(everytick, workdir, event, expected):
    for args in [NO_SUCH_PID], ["start", NO_SUCH_PID], ["run", "touch", "ran"]:
        assert expected in refusal(everytick, "-e", event, *args, status=2)
    assert os.listdir(workdir) == []


@pytest.mark.parametrize("event, status", [("cpux", 2), ("no-such-event", 2), ("cycles", 1)])
def test_an_event_that_a_file_lacks_is_wrong_usage_only_if_unknown(everytick, event, status):
    path = harness.REPO / "tests/formats/data/format-1.jfr.gz"
    for args in ["convert", path], ["explain", path], ["diff", path, path]:
        assert event in everytick(*args, "-q", "-e", event, status=status).stderr


def test_existing_file_survives_a_failed_run(everytick, spawn, workdir):
    (workdir / "out.jfr").write_text("precious")
    bystander = spawn(["cat"])
    assert "is not a JVM" in refusal(everytick, "-f", "out.jfr", bystander.pid, status=1)
    assert os.listdir(workdir) == ["out.jfr"]
    assert (workdir / "out.jfr").read_text() == "precious"
    assert bystander.ask("alive") == "alive"


def test_run_reports_a_program_without_a_jvm(everytick):
    assert "cannot run no-such-program" in refusal(everytick, "run", "no-such-program", status=127)
    assert "nothing was recorded" in refusal(everytick, "run", "true", status=1)
    assert "nothing was recorded" in refusal(everytick, "run", "sh", "-c", "exit 7", status=7)


def test_binary_formats_stay_off_a_terminal(everytick):
    master, terminal = os.openpty()
    with open(master), open(terminal):
        result = everytick("run", "-o", "jfr", "true", status=1, stdout=terminal)
    assert "binary format" in result.stderr


def test_full_standard_output_is_an_error(everytick):
    with open("/dev/full", "w") as full:
        assert "No space left" in everytick("--help", status=1, stdout=full).stderr


def test_closed_standard_output_is_refused_first(stage):
    result = harness.run(["sh", "-c", '"$0" run true >&-', stage.everytick], status=1)
    assert "cannot write standard output" in result.stderr


def test_version(everytick):
    version = re.search(r'VERSION "(.*)"', (harness.REPO / "common/base.h").read_text())[1]
    assert everytick("--version").stdout == f"everytick {version}\n"


@pytest.mark.jdks(since=11)
def test_live_is_not_ignored_in_silence(jdk, start_app, everytick):
    warning = "--live is ignored"
    app = start_app(jdk, "Spin")
    assert warning not in everytick("--live", "-d", "100ms", "-f", "live.jfr", app.pid).stderr
    everytick("start", "-e", "alloc", app.pid)
    assert warning in everytick("dump", "--live", app.pid).stderr
    assert warning not in everytick("stop", "-f", "plain.jfr", app.pid).stderr

    assert warning in everytick("convert", "--live", "plain.jfr").stderr
    assert warning in everytick("diff", "--live", "plain.jfr", "plain.jfr").stderr
    assert warning not in everytick("convert", "--live", "live.jfr").stderr
    assert warning not in everytick("diff", "--live", "live.jfr", "live.jfr").stderr
