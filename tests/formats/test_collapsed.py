"""Collapsed stacks in and out, with the options that select and name."""

import gzip
import json
import random
import re
import resource
import zlib
from pathlib import Path

import pytest

import harness

STACKS = """\
Shop.main 3
Shop.main;com/shop/Café.größe;read;vfs_read_[k] 1234
Shop.main;com/shop/Orders.place;java/util/HashMap.put 120
[main tid=41];Shop.main;non-virtual thunk to Foo::bar 7
"""
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


@pytest.fixture
def convert(everytick):
    def run(data, *args, **options):
        return everytick("convert", "-", "-o", "collapsed", *args, input=data, **options)

    return run


SAVED_AS = {
    "plain": STACKS,
    "crlf": STACKS.replace("\n", "\r\n"),
    "cr": STACKS.replace("\n", "\r"),
    "no final newline": STACKS.rstrip(),
    "blank lines and spaces": "\n" + STACKS.replace("\n", "  \n \n"),
    "tabs": re.sub(r" (\d+)\n", r"\t\1\n", STACKS),
    "decimals": re.sub(r"(\d)\n", r"\1.0\n", STACKS),
    "spaces and empty frames": STACKS.replace(";", " ;; "),
    "comments": "# from perf 6\n#comment\n" + STACKS,
    "tiers": STACKS.replace("HashMap.put 120", "HashMap.put_[j] 100")
    + "Shop.main_[0];com/shop/Orders.place_[1];java/util/HashMap.put_[i] 20\n",
    "utf-8 with a mark": STACKS.encode("utf-8-sig"),
    "utf-16le": ("\ufeff" + STACKS.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16be": ("\ufeff" + STACKS).encode("utf-16-be"),
    "gzip": gzip.compress(STACKS.encode()),
    "joined gzip": gzip.compress(STACKS[:20].encode()) + gzip.compress(STACKS[20:].encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_reads_the_same(convert, form):
    result = convert(SAVED_AS[form])
    assert (result.stdout, result.stderr) == (STACKS, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_every_character_survives_decoding(convert, encoding):
    text = "\u00e9;\u4e16;\U0001f600 1\n"
    assert convert(gzip.compress(f"\ufeff{text}".encode(encoding))).stdout == text


@pytest.mark.parametrize("seed", range(3))
def test_random_stacks_round_trip_through_jfr(everytick, convert, seed):
    dice = random.Random(seed)
    names = ["a/B.c_[j]", "a.b.C.d(int)", "memcpy.part.0", "libc.so.6`read", "f (x.py:12)",
             "[lost]", "std::map<a, b>::at", "x_[k]", "é.ü_[i]", "/usr/lib/libz.so.1", ".", "12",
             "A.<init>"]
    text = "".join(f"{';'.join(dice.choices(names, k=dice.randint(1, 30)))} "
                   f"{dice.randint(1, 2**40)}\n" for _ in range(2000))
    jfr = everytick("convert", "-", "-o", "jfr", input=text, text=False).stdout
    assert harness.Collapsed(convert(jfr, "-a").stdout).stacks == harness.Collapsed(text).stacks


@pytest.mark.parametrize("args, wanted", [
    (["-I", "java.util.*"], "Shop.main;com/shop/Orders.place;java/util/HashMap.put 120\n"),
    (["-I", "com/shop/Orders.*", "-s"], "Shop.main;Orders.place;HashMap.put 120\n"),
    (["-I", "*HashMap*", "--dot"], "Shop.main;com.shop.Orders.place;java.util.HashMap.put 120\n"),
    (["-I", "com/*", "-X", "vfs_read", "-j", "2", "-s"],
     "[truncated];Orders.place;HashMap.put 120\n"),
    (["-I", "[main*", "--reverse"], "non-virtual thunk to Foo::bar;Shop.main;[main tid=41] 7\n"),
    (["-X", "com/*", "-X", "*::bar", "-e", "cpu"], "Shop.main 3\n"),
    (["-I", "Shop"], ""),
])
def test_options_select_and_name(convert, args, wanted):
    result = convert(STACKS, *args)
    assert result.stdout == wanted
    assert ("no sample passes the filters" in result.stderr) == (wanted == "")


def test_files_are_merged(everytick, workdir):
    (workdir / "a.txt").write_text("a;b 1\na 2\n")
    (workdir / "b.gz").write_bytes(gzip.compress(b"a;b 10\n"))
    result = everytick("convert", "a.txt", "b.gz", "-", "-o", "collapsed", input="c 5\n")
    assert result.stdout == "a 2\na;b 11\nc 5\n"


@pytest.mark.parametrize("data, stacks, warning", [
    (b"a 1\nb 2\nc;d", "a 1\nb 2\n", "line 3, at offset 8"),
    (b"a 1\nb 1,234\nc 2\n", "a 1\nc 2\n", "line 2, at offset 4"),
    (b"a 1\nb -1\nc 2\n", "a 1\nc 2\n", "line 2, at offset 4"),
    (gzip.compress(b"a 1\nb 2\nc 345\n", compresslevel=0)[:-10], "a 1\nb 2\n", "cut off at offset"),
], ids=["cut", "grouped digits", "negative", "cut gzip"])
def test_what_is_left_out_is_named(convert, data, stacks, warning):
    result = convert(data, status=3)
    assert result.stdout == stacks and warning in result.stderr


@pytest.mark.parametrize("data, stacks, warning", [
    ("a 1.6\nb 2\n", "a 2\nb 2\n", "rounded"),
    ("a 1 5\nb 2 6\n", "a 1 5\nb 2 6\n", "two numbers"),
])
def test_a_doubtful_count_gets_a_warning(convert, data, stacks, warning):
    result = convert(data)
    assert result.stdout == stacks and warning in result.stderr


@pytest.mark.parametrize("data, args, message", [
    (b"", [], "is empty"),
    (b"\n\n", [], "holds no stacks"),
    (b"\x7fELF\x02\x01\x01\0\0\0", [], "neither a JFR recording nor collapsed stacks"),
    (b"<!doctype html>\n<p>\n", [], "line 1 is not like"),
    (b"FLR\0\0\0\0\x09" + bytes(80), [], "JFR version 0"),
    (b"a 9223372036854775807\nb 9\n", [], "add up past"),
    (b"a;" * 2**17 + b"a 1\n", [], "131072 frames"),
    (b"a" * 2**25, [], "limit of 16 MiB"),
    (b"a 1\n", ["--from", "1s"], "collapsed stacks have none"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_gets_one_error_and_spares_the_output(convert, workdir, data, args, message):
    (workdir / "out.txt").write_text("earlier")
    result = convert(data, "-f", "out.txt", *args, status=1)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert (workdir / "out.txt").read_text() == "earlier"


def bomb(start, filler):
    """Gzip members that unpack to 16 GiB."""
    packer = zlib.compressobj(9, wbits=31)
    member = packer.compress(filler * (2**24 // len(filler))) + packer.flush()
    return gzip.compress(start) + member * 1024


@pytest.mark.limits
@pytest.mark.parametrize("start, filler, message", [
    (b"", b"\0", "neither a JFR recording"),
    (b"", b"a", "limit of 16 MiB"),
    (b"", b"a;b;c;d 1\n", "250 times its size"),
    (b"FLR\0\0\2\0\0" + (2**30).to_bytes(8, "big"), b"\0", "250 times its size"),
], ids=["zeros", "one line", "stacks", "jfr"])
def test_a_gzip_bomb_is_refused_at_little_cost(everytick, workdir, start, filler, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    (workdir / "bomb.gz").write_bytes(bomb(start, filler))
    assert message in everytick("convert", "bomb.gz", status=1, preexec_fn=cap).stderr


@pytest.mark.parametrize("form", ["collapsed", "text", "json", "jfr", "pprof"])
def test_the_deepest_stack_is_written(everytick, form):
    data = ";".join(f"f{i % 100}" for i in range(2**17)) + " 5\n"
    assert everytick("convert", "-", "-o", form, input=data, text=False).stdout


def test_odd_bytes_in_names_stay_text(everytick, convert):
    data = b'a\x1b[2J;\xff"</script> 4\n'
    assert convert(data).stdout == 'a\\x1b[2J;\\xff"</script> 4\n'
    report = json.loads(everytick("convert", "-", "-o", "json", input=data).stdout)
    assert report["events"]["samples"]["top_methods"][0]["name"] == '\\xff"</script>'


def test_flamegraph_pl_reads_our_stacks(everytick):
    if not FLAMEGRAPH.exists():
        pytest.skip("libdevel-nytprof-perl, which has flamegraph.pl, is not installed")
    recording = Path(__file__).parent / "data/async-profiler-4.5.jfr"
    stacks = everytick("convert", recording, "-e", "wall", "-t", "-g", "-o", "collapsed").stdout
    result = harness.run(["perl", FLAMEGRAPH], input=stacks)
    assert f"all ({harness.Collapsed(stacks).total:,} samples, 100%)" in result.stdout
    assert result.stderr == ""
