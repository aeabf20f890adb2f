"""What rewriting classes for --span must not do to a JVM, during a recording and after it."""

import re
import zipfile

import pytest

import harness
from harness import NOBODY
from probing import (ALLOW_AGENTS, CHECK_JNI, assert_undisturbed, describe_copies, order,
                     patcher_jar, recording, spans)

ANSWER = "Patcher$Target.answer"


def test_reflection_sees_no_change(jdk, start_app, everytick, workdir):
    app = start_app(jdk, "Reflected", jvm_args=[*CHECK_JNI, "-XX:TieredStopAtLevel=1"],
                    user=NOBODY)
    order(app, "load")
    [before] = describe_copies(app)
    for fact in ("getName = orderId", "Subject$1Local.getEnclosingMethod = java.lang.Number",
                 "Subject$1InConstructor.getEnclosingConstructor = public Subject()", "receiver",
                 "called at Subject.get(Subject.java:",
                 *["getRecordComponents[1].getName = items", "getPermittedSubclasses has 2",
                   "getNestMembers has 3"] * (jdk.version >= 17)):
        assert any(fact in line for line in before), fact

    def assert_unchanged():
        for copy in describe_copies(app):
            assert [line for line, old in zip(copy, before) if line != old] == []
            assert len(copy) == len(before)

    # Each round meets copies that are in use, one that is not yet linked, and two that load later.
    # Before JDK 20, the second starts from a class whose cached file the first has taken away.
    for _ in range(2 if jdk.version < 20 else 1):
        order(app, "load")
        with recording(everytick, app, workdir / "out.json", "--span", "Subject*.*",
                       user=NOBODY) as result:
            copies = int(order(app, "load"))
            assert_unchanged()
            order(app, "load")
        assert_unchanged()
        assert result.counts["Subject.get"] == copies
        assert set(re.findall(r"is not timed: it (.*?);", result.warnings)) == {"is native"}
    assert_undisturbed(app)


@pytest.mark.jdks(17)
def test_a_name_beyond_the_basic_plane_matches(jdk, start_app, everytick, workdir):
    app = start_app(jdk, "Reflected")
    order(app, "load")
    describe_copies(app)
    patterns = spans("Subject.\U0001d49cpply", "Subject.\U0001d49cppl")
    with recording(everytick, app, workdir / "out.json", *patterns) as result:
        order(app, "load")
        describe_copies(app)
    assert result.counts == {"Subject.\U0001d49cpply": 2}
    assert "near matches: Subject.\U0001d49cpply" in result.warnings


def test_a_patch_by_another_agent_stays(jdk, start_app, everytick, workdir):
    app = start_app(jdk, "Patcher", jvm_args=[f"-javaagent:{patcher_jar(workdir)}", *CHECK_JNI])

    def version(*orders):
        return [int(re.match(r"version (\d)", order(app, name))[1]) for name in orders]

    def during_recording(*orders):
        with recording(everytick, app, workdir / "out.json", "--span", ANSWER) as result:
            versions = version(*orders)
        assert result.counts == {ANSWER: len(orders)}
        return versions

    # The class first loads here, so the JVM's copy of it is the very file that `revert` gives.
    assert during_recording("answer", "patch", "revert") == [0, 1, 0]
    assert version("answer", "patch", "retransform") == [0, 2, 2]
    assert during_recording("answer", "patch", "retransform", "failToPatch") == [2, 3, 3, 3]
    assert version("answer", "retransform", "patch") == [3, 3, 4]
    assert during_recording("answer") == [4]
    assert version("answer") == [4]
    assert_undisturbed(app)


@pytest.mark.jdks(8)
def test_a_cached_file_is_not_freed_twice(jdk, start_app, everytick, workdir):
    """The JVM frees the file with a refused retransformation that began before it was taken."""
    app = start_app(jdk, "Patcher", jvm_args=[f"-javaagent:{patcher_jar(workdir)}"])
    order(app, "answer")
    # With more classes to restore, the rival has time to begin.
    with recording(everytick, app, workdir / "out.json", *spans(ANSWER, "java.util.TreeMap*.*")):
        order(app, "ambush")
    assert "UnsupportedOperationException" in order(app, "awaitRival")
    everytick("-d", "50ms", "--span", ANSWER, app.pid)
    assert order(app, "answer").startswith("version 0")
    assert_undisturbed(app)


@pytest.mark.jdks(17, 21)
@pytest.mark.parametrize("comes", ["before", "after"])
def test_another_agent_can_take_back_its_instrumentation(jdk, comes, start_app, everytick, workdir):
    jar = patcher_jar(workdir)
    early = [f"-javaagent:{jar}"] * (comes == "before")
    app = start_app(jdk, "Patcher", jvm_args=[*early, *ALLOW_AGENTS])
    order(app, "answer")
    with recording(everytick, app, workdir / "out.json", "--span", ANSWER) as result:
        if comes == "after":
            harness.run([jdk.tool("jcmd"), app.pid, "JVMTI.agent_load", jar])
        assert order(app, "trace").endswith("traced x__")
    assert result.counts == {ANSWER: 1}
    assert order(app, "answer").endswith("traced x__")
    assert order(app, "retransform").endswith("traced x__")
    assert order(app, "untrace").endswith("traced ___")


@pytest.mark.jdks(since=17)
def test_a_class_archive_holds_no_timing_calls(jdk, stage, spawn, everytick, workdir):
    with zipfile.ZipFile(workdir / "app.jar", "w") as jar:
        for path in [*stage.apps.glob("Patcher*.class"), stage.apps / "Orders.class"]:
            jar.write(path, path.name)

    def start(*flags):
        app = spawn([jdk.java, *flags, *ALLOW_AGENTS, "-cp", "app.jar", "Patcher"])
        app.expect("READY")
        return app

    # A JDK that was built without its default archive needs one to build on.
    base = "-XX:SharedArchiveFile=base.jsa"
    has_default = "sharing" in harness.run([jdk.java, "-version"]).stderr
    if not has_default:
        harness.run([jdk.java, "-Xshare:dump", base], cwd=workdir)
    app = start("-XX:ArchiveClassesAtExit=app.jsa", *[base] * (not has_default))
    everytick("start", "--span", ANSWER, "-f", "out.json", app.pid)
    order(app, "answer")
    assert app.finish() == 0
    harness.wait_until((workdir / "out.json").exists, "the recording")
    assert ANSWER in (workdir / "out.json").read_text()

    again = start("-XX:SharedArchiveFile=app.jsa", "-Xshare:on")
    assert order(again, "answer").startswith("version 0")
    assert again.finish() == 0


CROWDED = ["-XX:MaxMetaspaceSize=24m", "-XX:+ExitOnOutOfMemoryError", *ALLOW_AGENTS]


def test_a_rewrite_that_metaspace_cannot_hold_is_refused(jdk, start_app, everytick, workdir):
    app = start_app(jdk, "Crowded", jvm_args=CROWDED)
    with recording(everytick, app, workdir / "out.json", "--span", "Crowded.work") as result:
        order(app, "work")
    assert result.counts == {"Crowded.work": 1}

    order(app, "fill")
    refusal = everytick("-d", "100ms", "--span", "java.util.*", app.pid, status=1).stderr
    assert re.search(r"needs about [\d.]+ MB of Metaspace.* [\d.]+ MB.*-XX:MaxMetaspaceSize",
                     refusal), refusal
    assert_undisturbed(app)


@pytest.mark.jdks(17)
def test_asking_how_full_metaspace_is_needs_room_too(jdk, start_app, everytick):
    app = start_app(jdk, "Crowded", jvm_args=CROWDED)
    order(app, "overfill")
    refusal = everytick("-d", "100ms", "--span", "Crowded.work", app.pid, status=1).stderr
    assert "--span needs about 1.0 MB of Metaspace" in refusal
    assert_undisturbed(app)


@pytest.mark.jdks(8, 25)
def test_a_breakpoint_is_not_cleared_unannounced(jdk, start_app, spawn, everytick, workdir):
    listen = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"
    app = start_app(jdk, "Patcher", jvm_args=[listen, *ALLOW_AGENTS])
    port = app.lines[0].split()[-1]
    order(app, "answer")
    debugger = spawn([jdk.tool("jdb"), "-attach", f"127.0.0.1:{port}"])

    def set_breakpoint(method):
        debugger.send(f"stop in {method}")
        harness.wait_until(lambda: f"Set breakpoint {method}" in debugger.stdout, "the breakpoint")

    set_breakpoint(ANSWER)
    patterns = spans(ANSWER, "Patcher.revert")
    with recording(everytick, app, workdir / "out.json", *patterns) as result:
        set_breakpoint("Patcher.untrace")
    assert "Patcher$Target is not timed: it has a debugger's breakpoint" in result.warnings
    assert "a debugger is attached" in result.warnings
    assert "the breakpoints in Patcher were cleared" in result.warnings
    app.send("answer")
    harness.wait_until(lambda: "Breakpoint hit" in debugger.stdout, "the breakpoint to be hit")


@pytest.mark.jdks(since=21)
def test_many_virtual_threads_draw_a_warning(jdk, start_app, everytick):
    app = start_app(jdk, "TimedVirtual", jvm_args=CHECK_JNI)

    def counts_in_warnings():
        report = everytick.json("-d", "50ms", "--span", "TimedVirtual.handle", app.pid)
        return re.findall(r"has about (\d+) virtual threads", str(report["recording"]["warnings"]))

    assert counts_in_warnings() == []
    threads = int(order(app, "crowd"))
    [count] = counts_in_warnings()
    assert threads <= int(count) < threads + 100
    assert_undisturbed(app)
