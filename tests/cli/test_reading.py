"""What the commands that read recordings have in common."""

import os
import shutil

import pytest

import harness

DATA = harness.REPO / "tests/formats/data"
RECORDINGS = [DATA / "format-1.jfr.gz", DATA / "format-1-chunks.jfr.gz"]


def test_stop_keeps_a_recording_when_its_event_is_unknown(everytick, workdir):
    pid = 2 ** 22 + 1
    kept = workdir / f"everytick-recordings-{os.geteuid()}/{pid}.jfr"
    kept.parent.mkdir(mode=0o700)
    shutil.copy(RECORDINGS[0], kept)
    env = {"EVERYTICK_TMPDIR": workdir}
    assert "unknown event" in everytick("stop", "-e", "bogus", pid, env=env, status=2).stderr
    assert everytick.json("stop", pid, env=env)["events"]["cpu"]["samples"] == 11
    assert not kept.exists()


def test_the_gap_between_files_is_not_recorded_time(everytick):
    recorded = sum(everytick.json("convert", path)["recording"]["duration_ms"]
                   for path in RECORDINGS)
    both = everytick.json("convert", *RECORDINGS)["recording"]
    assert both["duration_ms"] > 100 * recorded
    assert both["recorded_ms"] == pytest.approx(recorded)
    everytick("convert", *RECORDINGS, "-f", "both.jfr")
    diff = everytick.json("diff", "both.jfr", RECORDINGS[0])
    assert diff["before"]["duration_ms"] == pytest.approx(recorded)
    assert diff["scale"] == pytest.approx(diff["after"]["duration_ms"] / recorded)
