from pathlib import Path

import pytest

RECORDING = Path(__file__).parent / "data/async-profiler-4.5.jfr"


@pytest.fixture
def pair(workdir):
    (workdir / "before.txt").write_text(
        "A.main;A$$Lambda$12/0x0000000800c03000.run;A.parse 100\n"
        "A.main;A.old 60\n"
        "A.main;A.same 40\n")
    (workdir / "after.txt").write_text(
        "A.main;A$$Lambda/0x00007f0001.run;A.parse 70\n"
        "A.main;A.fresh 10\n"
        "A.main;A.same 20\n")
    return "before.txt", "after.txt"


def test_stacks_are_scaled_and_lambdas_match(everytick, pair):
    assert everytick("diff", *pair, "-o", "collapsed").stdout == (
        "A.main;A$$Lambda.run;A.parse 50 70\n"
        "A.main;A.fresh 0 10\n"
        "A.main;A.old 30 0\n"
        "A.main;A.same 20 20\n")


def test_the_table_ranks_by_change(everytick, pair):
    rows = [line.split() for line in everytick("diff", *pair).stdout.splitlines()]
    assert rows[-5:] == [["100", "100", "0", "+0.0%", "0", "[all]"],
                         ["30", "0", "-30", "gone", "-30", "A.old"],
                         ["50", "70", "+20", "+40.0%", "+20", "A.parse"],
                         ["0", "10", "+10", "new", "+10", "A.fresh"],
                         ["0", "0", "0", "+20", "A$$Lambda.run"]]
    report = everytick.json("diff", *pair)
    assert (report["scale"], report["scaled_by"]) == (0.5, "total")
    assert report["methods"][1]["self"] == {"before": 50, "after": 70, "change": 20}


def test_recordings_are_scaled_by_duration(everytick):
    for name, end in (("long.jfr", "500ms"), ("short.jfr", "300ms")):
        everytick("convert", RECORDING, "-e", "wall", "--from", "100ms", "--to", end, "-f", name)
    report = everytick.json("diff", "long.jfr", "short.jfr", "--total", "-t")
    assert (report["event"], report["scale"], report["scaled_by"]) == ("wall", 0.5, "duration")
    sleeper, = (method for method in report["methods"] if method["name"] == "[Finalizer]")
    assert sleeper["total"]["before"] == pytest.approx(200e6, rel=0.05)
    assert sleeper["total"]["after"] == pytest.approx(200e6, rel=0.05)


def test_the_page_is_written(everytick, pair, workdir):
    everytick("diff", *pair, "-f", "diff.html")
    assert (workdir / "diff.html").read_text().lower().startswith("<!doctype html>")


def test_what_cannot_be_compared_is_refused(everytick, pair):
    everytick("convert", RECORDING, "-e", "cpu", "-f", "cpu.jfr")
    everytick("convert", RECORDING, "-e", "lock", "-f", "lock.jfr")
    assert "no event in common" in everytick("diff", "cpu.jfr", "lock.jfr", status=1).stderr
    assert "diff writes html" in everytick("diff", *pair, "-o", "pprof", status=2).stderr
