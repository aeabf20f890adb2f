"""A libjvm.so without symbols, by whose function names a wait inside the JVM is usually told."""

import shutil

import pytest

from harness import NOBODY, ROOT, require_root, run
from sampling import record, thread

WARNING = "libjvm.so has no symbols"


@pytest.fixture
def own_libjvm(any_jdk, workdir):
    """A copy of the JDK's libjvm.so, and a wrapper under which nobody's JVM loads that copy."""
    require_root()
    original = next(any_jdk.home.glob("**/server/libjvm.so")).resolve()
    (workdir / "server").mkdir()
    copy = workdir / "server/libjvm.so"
    # Without these sections, no debug file that happens to be installed can be found.
    run(["objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", original, copy])
    wrapper = ["unshare", "--mount", "sh", "-c",
               f'mount --bind server "{original.parent}" && exec "$@"', "sh",
               "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    return copy, wrapper


def start_collecting(start_app, jdk, wrapper):
    return start_app(jdk, "Sampled", "litter", "reader", "burn", "collect",
                     jvm_args=["-XX:+UseSerialGC", "-Xms512m"], wrapper=wrapper)


def warnings(result):
    return " ".join(result.json()["recording"]["warnings"])


def doctor(everytick, app, user):
    return " ".join(everytick("doctor", app.pid, user=user, status=None).stdout.split())


def assert_pauses_are_charged(result):
    gc = result.json()["gc"]
    assert gc["total_ms"] > 100
    at_most = gc["total_ms"] + gc["safepoints"]["sync_ms"]
    stacks = result.collapsed("-t", "--total")
    for name in ("reader", "burn"):
        stopped = thread(stacks, name).weight(r"\[GC pause\]$") / 1e6
        assert 0.7 * gc["total_ms"] < stopped < 1.3 * at_most, name
    assert thread(stacks, "main").weight(r"\[GC pause\]") == 0


def test_a_stripped_jvm_keeps_its_gc_time(any_jdk, own_libjvm, start_app, everytick):
    libjvm, wrapper = own_libjvm
    run(["strip", libjvm])
    app = start_collecting(start_app, any_jdk, wrapper)
    for event in ("wall", "offcpu"):
        result = record(everytick, app, 1.5, "-e", event, "-i", "1ms", user=ROOT)
        assert result.collapsed().weight("SafepointSynchronize") == 0
        assert_pauses_are_charged(result)
        assert WARNING in warnings(result) and "debug symbols" in warnings(result)
    assert WARNING in doctor(everytick, app, ROOT)


def test_a_replaced_jvm_keeps_its_gc_time(any_jdk, own_libjvm, start_app, everytick):
    libjvm, wrapper = own_libjvm
    app = start_collecting(start_app, any_jdk, wrapper)
    assert WARNING not in doctor(everytick, app, NOBODY)
    libjvm.unlink()
    shutil.copy("/bin/true", libjvm)

    result = record(everytick, app, 1.5, "-e", "wall", "-i", "1ms", user=NOBODY)
    assert_pauses_are_charged(result)
    assert f"{WARNING}, as it was replaced on disk" in warnings(result)
    assert "replaced on disk" in doctor(everytick, app, NOBODY)
    assert WARNING not in doctor(everytick, app, ROOT)
