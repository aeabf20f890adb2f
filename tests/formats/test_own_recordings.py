"""Our own JFR: a file of format 1, and live recordings as the JDK's tools read them."""

import gzip
import json
import re
import zlib
from pathlib import Path

import pytest

import harness

# Churn for 300 ms, with -e cpu,wall,offcpu,alloc,lock --span Churn.work. Never record it anew.
FORMAT_1 = Path(__file__).parent / "data/format-1.jfr.gz"
CHECKED_FROM = 32
EVERY_TYPE = harness.REPO / "tests/fuzz/corpus/jfr/every-type.jfr"


def test_a_recording_of_format_1_opens_whole(everytick):
    report = everytick.json("convert", FORMAT_1)
    recording = report["recording"]
    assert (recording["command"], recording["jvm"]) == ("Churn", "17.0.15")
    assert (recording["partial"], recording["warnings"]) == (False, [])
    totals = {name: (event["samples"], event["weight"]) for name, event in report["events"].items()}
    assert totals == {"cpu": (11, 110000000), "wall": (562, 11118079103), "lock": (3, 208040567),
                      "offcpu": (326, 10952335954), "alloc": (154, 80761584)}
    assert report["events"]["cpu"]["walk_errors"] == {
        "ticks_unknown_Java": {"seen": 1, "recovered": 1}}
    assert (report["gc"]["count"], report["gc"]["safepoints"]["count"]) == (4, 4)
    assert len(report["threads"]) == 24 and report["spans"]["Churn.work"]["count"] == 2
    contended = report["events"]["offcpu"]["wakers"][0]
    assert "Churn.work" in contended["waiter_stack"] and not contended["idle"]


@pytest.mark.parametrize("form", ["text", "json", "html", "collapsed", "pprof"])
def test_writing_it_again_changes_no_report(everytick, form):
    everytick("convert", FORMAT_1, "-f", "again.jfr")
    first, second = (everytick("convert", path, "-o", form, "-t", "-a", text=False).stdout
                     for path in (FORMAT_1, "again.jfr"))
    assert first == second != b""


def test_a_cut_recording_gives_what_came_before(everytick):
    cut = gzip.decompress(FORMAT_1.read_bytes())[:-1000]
    result = everytick("convert", "-", "-o", "json", input=cut, status=3)
    assert f"cut off at offset {len(cut)}" in result.stderr
    assert json.loads(result.stdout)["events"]["wall"]["samples"] == 562


def resealed(chunk):
    """With a checksum that fits. That is the last event, and its last field is the CRC-32."""
    event = next(-size for size in range(4, 32) if chunk[-size] == size)
    start = max(i for i in range(len(chunk) - 1) if chunk[i] < 0x80) + 1
    crc = zlib.crc32(chunk[CHECKED_FROM:event])
    varint = [crc >> shift & 0x7f | 0x80 * (shift < 28) for shift in range(0, 35, 7)]
    sealed = chunk[:start] + bytes(varint)
    sealed[len(chunk) + event] += len(sealed) - len(chunk)
    sealed[8:16] = len(sealed).to_bytes(8, "big")
    return bytes(sealed)


def test_a_later_format_is_refused(everytick):
    data = bytearray(everytick("convert", "-", "-o", "jfr", input="a 1\n", text=False).stdout)
    # everytick.Recording ends where the pools begin, and has 11 bytes from its formatVersion on.
    version = int.from_bytes(data[16:24], "big") - 11
    assert data[version] == 2
    data[version] = 3
    assert "damaged" in everytick("convert", "-", input=bytes(data), status=3).stderr
    assert "is in format 3" in everytick("convert", "-", input=resealed(data), status=1).stderr


def assert_jfr_prints_every_event(jdk, path):
    summary = harness.run([jdk.tool("jfr"), "summary", path]).stdout
    rows = re.findall(r"^ (\w+\.[\w.]+) +(\d+) ", summary, re.M)
    counts = {name: int(count) for name, count in rows
              if name.lower() not in ("jdk.metadata", "jdk.checkpoint")}
    printed = harness.run([jdk.tool("jfr"), "print", path]).stdout
    assert {name: len(re.findall(rf"^{name} {{$", printed, re.M)) for name in counts} == counts
    return counts, int(re.search(r"Chunks: (\d+)", summary)[1])


@pytest.mark.jdks(17, 25)
def test_jfr_print_reads_every_type_that_we_write(jdk, everytick, workdir):
    everytick("convert", EVERY_TYPE, "-f", "all.jfr")
    counts, _ = assert_jfr_prints_every_event(jdk, workdir / "all.jfr")
    only_if_merged = {f"everytick.chunk.{name}" for name in ("Jvm", "Period", "PausedJvm")}
    assert len(counts) == 34
    assert {name for name, count in counts.items() if not count} <= only_if_merged


@pytest.fixture(scope="module")
def live_recording(stage, any_jdk, tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "live.jfr"
    harness.run([stage.everytick, "run", "-e", "cpu,wall", "-f", path, "--",
                 *stage.java_command(any_jdk, "Churn", 7000)], cwd=path.parent)
    return path


@pytest.mark.jdks(17, 25)
def test_jfr_print_reads_a_recording_of_several_chunks(jdk, everytick, live_recording):
    counts, chunks = assert_jfr_prints_every_event(jdk, live_recording)
    report = everytick.json("convert", live_recording)
    assert chunks > 1 and not report["recording"]["partial"]
    assert counts["jdk.GCPhasePause"] == report["gc"]["count"] > 0
    assert 0 < counts["jdk.ExecutionSample"] <= report["events"]["cpu"]["samples"]
