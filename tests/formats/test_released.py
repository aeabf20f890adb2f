"""What the release (commit dc779c0) took and gave still holds: its options, and its recordings.

data/released.json is what that build said. It is never made from a later one. For another case,
add it here and run `PYTHONPATH=tests python3 tests/formats/test_released.py RELEASED_EVERYTICK`.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest

import harness

DATA = Path(__file__).parent / "data"
EXPECTED = DATA / "released.json"
# Two chunks of `-e all --live --span`, by a user who was allowed neither BPF nor perf events.
CHUNKS = "format-1-chunks.jfr.gz"
RECORDINGS = {"format-1.jfr.gz": ["cpu", "wall", "offcpu", "alloc", "lock"],
              CHUNKS: ["cpu", "wall", "alloc", "live", "lock"]}
SHAPES = ["--threads", "--total", "--reverse", "--ann", "--simple", "--sig", "--lib", "--lines",
          "--dot", "--norm", "--jstackdepth 2", "--include *Thread.run", "--exclude *Thread.run",
          "--from 100ms", "--to -100ms", "--live", "-t -a -s -g -l -n -j 3 -I java.* -X *park*"]
COMMANDS = ["record", "run", "start", "status", "dump", "stop", "convert", "diff", "explain",
            "doctor", "list"]
VALUES = {"EVENTS": "cpu@1ms,wall,offcpu,alloc,lock,itimer,ctimer,cycles:pp+all", "TIME": "2s",
          "N": "3", "BYTES": "1m", "METHOD": "auto", "FILE": "x", "FORMAT": "json", "TEXT": "x",
          "CSV": "x", "PATTERN": "x"}
CHOICES = {"--output": "html flamegraph jfr collapsed pprof text flat traces json",
           "--engine": "auto bpf perf timer", "--walker": "auto asgct vm",
           "--signal": "URG PROF VTALRM USR1 STKFLT PWR IO SIGPROF 40"}


def key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix + "[]")}
    if not isinstance(value, dict) or not value:
        return set()
    return {path for key, item in value.items()
            for path in {f"{prefix}/{key}", *key_paths(item, f"{prefix}/{key}")}}


def collapsed_digests(program, name):
    cases = [f"-e {event}{total}" for event in RECORDINGS[name] for total in ("", " --total")]
    digests = {}
    for case in cases + [f"-e wall {shape}" for shape in SHAPES]:
        command = [program, "convert", DATA / name, "-o", "collapsed", *case.split()]
        text = harness.run(command).stdout
        stacks = harness.Collapsed(text)
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        digests[case] = f"{len(stacks.stacks)} stacks, total {stacks.total}, sha256 {digest}"
    return digests


def json_keys(program, name):
    """The keys of each object, by its path, for each command that writes JSON."""
    path = DATA / name
    commands = {"convert": [path, "--title", "x"], "explain": [path, "--from", "1ms"],
                "diff": [path, path]}
    keys = {}
    for command, args in commands.items():
        report = json.loads(harness.run([program, command, "-o", "json", *args]).stdout)
        for parent, _, key in sorted(path.rpartition("/") for path in key_paths(report)):
            keys.setdefault(f"{command} {parent}/", []).append(key)
    return {parent: " ".join(names) for parent, names in keys.items()}


def options_of(program, command):
    rows = re.findall(r"^  (?:(-\w), |    )(--[a-z]+) ([A-Z]+ )?",
                      harness.run([program, command, "--help"]).stdout, re.M)
    return ", ".join(f"{name} {value}".strip() for *names, value in rows for name in names
                     if name and name not in ("-h", "--help", "-v", "--version"))


@pytest.fixture(scope="module")
def released():
    return json.loads(EXPECTED.read_text())


@pytest.mark.parametrize("name", RECORDINGS)
def test_recordings_give_the_same_collapsed_stacks(stage, released, name):
    assert collapsed_digests(stage.everytick, name) == released["collapsed"][name]


@pytest.mark.parametrize("name", RECORDINGS)
def test_recordings_give_every_json_key_that_they_gave(stage, released, name):
    now = json_keys(stage.everytick, name)
    assert len(released["keys"][name]) > 50
    assert [parent + key for parent, keys in released["keys"][name].items() for key in keys.split()
            if key not in now.get(parent, "").split()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_takes_the_options_that_it_took(everytick, released, command):
    """Parsing stops at the first bad option, or else at --help."""
    args = []
    for option in filter(None, released["options"][command].split(", ")):
        name, _, value = option.partition(" ")
        for word in CHOICES.get(name, VALUES.get(value, "")).split() or [None]:
            args += [name, word] if word else [name]
    for asking in "-h", "--help":
        assert "Usage:" in everytick(command, *args, asking).stdout


@pytest.mark.parametrize("asking", ["-v", "--version"])
def test_the_version_is_shown(everytick, asking):
    assert re.fullmatch(r"everytick \d+\.\d+\.\d+\n", everytick(asking).stdout)


@pytest.mark.parametrize("ending, start", [
    (".html", b"<!"), (".htm", b"<!"), (".jfr", b"FLR"), (".json", b"{"), (".txt", b"Profile"),
    (".collapsed", b"a;b 1"), (".folded", b"a;b 1"), (".pprof", b"\x1f\x8b"),
    (".pprof.gz", b"\x1f\x8b"), (".pb", b"\x1f\x8b"), (".pb.gz", b"\x1f\x8b"), (".x", b"Profile")])
def test_extensions_choose_the_same_formats(everytick, workdir, ending, start):
    everytick("convert", "-", "-f", "out" + ending, input="a;b 1\n")
    assert (workdir / ("out" + ending)).read_bytes().startswith(start)


def test_the_agent_takes_the_options_that_it_took(stage, any_jdk, released, workdir):
    """Without `start` it only parses them, and a bad one keeps the JVM from starting."""
    options = CHOICES["--output"].split() + ["timeout=1", "wall", "alloc", "lock"]
    values = {**VALUES, "EVENTS": "itimer+ctimer+cycles", "FILE": "%t"}
    own = {"--interval": "1ms", "--from": "1s"}
    for option in released["options"]["record"].split(", "):
        name, _, value = option.partition(" ")
        if name.startswith("--"):
            words = {**CHOICES, **own}.get(name, values.get(value, "")).split()
            options += [f"{name[2:]}={word}" for word in words] or [name[2:]]
    assert len(options) > 50
    for extra, status in ([], 0), (["no-such-option"], 1):
        harness.run([any_jdk.java, stage.agentpath(",".join(options + extra)), "-version"],
                    cwd=workdir, status=status)


@pytest.mark.parametrize("way_in", ["run", "agent"])
def test_options_of_a_recording_take_effect(stage, any_jdk, everytick, workdir, way_in):
    options = ["event=cpu", "interval=2ms", "wall=7ms", "lock=3us", "span=Churn.work",
               "engine=timer", "walker=asgct", "signal=PROF", "title=Old", "output=json",
               "file=out", "quiet"]
    intervals = {"cpu": 2_000_000, "wall": 7_000_000, "lock": 3000}
    if any_jdk.version >= 11:
        options += ["alloc=1m", "live"]
        intervals.update(alloc=1 << 20, live=1 << 20)
    if way_in == "run":
        everytick("run", *(f"--{option}" for option in options), "--",
                  *stage.java_command(any_jdk, "Churn", 200))
    else:
        agent = stage.agentpath(",".join(["start", *options]))
        harness.run(stage.java_command(any_jdk, "Churn", 200, jvm_args=[agent]), cwd=workdir)
    report = json.loads((workdir / "out").read_text())
    assert {name: event["interval"] for name, event in report["events"].items()} == intervals
    assert report["events"]["cpu"]["engine"] == "timer"
    assert (report["recording"]["walker"], report["recording"]["title"]) == ("asgct", "Old")
    assert report["spans"]["Churn.work"]["count"] == 2


@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_start_up_advice_stays_in_reports_and_is_not_said_again(everytick, quiet):
    path = DATA / CHUNKS
    for args in ["convert", path], ["explain", path], ["diff", path, path]:
        assert everytick(*args, *quiet).stderr == ""
    warnings = everytick.json("convert", path, *quiet)["recording"]["warnings"]
    assert [" ".join(warning.split()[:2]) for warning in warnings] == ["CPU time", "exact off-CPU"]
    cut = everytick("convert", "-", *quiet, input=path.read_bytes()[:-100], status=3)
    assert "warning" in cut.stderr and "cut off" in cut.stderr and "off-CPU" not in cut.stderr


if __name__ == "__main__":
    EXPECTED.write_text(json.dumps({
        "options": {command: options_of(sys.argv[1], command) for command in COMMANDS},
        "collapsed": {name: collapsed_digests(sys.argv[1], name) for name in RECORDINGS},
        "keys": {name: json_keys(sys.argv[1], name) for name in RECORDINGS},
    }, indent=1) + "\n")
