"""JVMs in namespaces of their own, recorded with no flag; and recorders inside containers."""

import functools
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness import Collapsed, require_root, run

CONTAINER = [sys.executable, Path(__file__).with_name("container.py")]
ZLIB_UNDER_JAVA = r"Zip\.work;Zip\.compress;.*Java_java_util_zip_Deflater_\w+;(.*;)?deflate\b"
# What Docker gives a container, and its seccomp filter's answer to the calls that we would like.
DEFAULT_CAPABILITIES = ("-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
                        "+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap")
DEFAULT_FILTER = [*CONTAINER, "deny", "perf_event_open=EPERM", "bpf=EPERM", "--"]


@functools.cache
def files_needed_by(jdk, agent):
    """The parts of glibc that the agent links, and what a JDK needs outside its own folder."""
    binaries = [agent, jdk.java, *(path for name in ("libjvm.so", "libzip.so")
                                   for path in jdk.home.rglob(name))]
    libraries = [os.path.normpath(path)
                 for path in re.findall(r"(/\S+) \(0x", run(["ldd", *binaries]).stdout)]
    links = [os.path.normpath(path.parent / path.readlink()) for path in jdk.home.rglob("*")
             if path.is_symlink() and path.suffix in (".cfg", ".security", ".properties")]
    return {Path(path) for path in libraries + links + ["/lib64/ld-linux-x86-64.so.2"]
            if Path(path).is_file() and not Path(path).is_relative_to(jdk.home.resolve())}


@pytest.fixture
def contain(stage, start_app, workdir):
    """contain(jdk, *options) starts Zip in a root that holds only it, the JDK and glibc."""
    require_root()

    def start(jdk, *options, tmp="/tmp"):
        root = workdir / "root"
        for folder in ("proc", "tmp", "data"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for file in files_needed_by(jdk, stage.agent):
            copy = root / file.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        shutil.copy(stage.apps / "Zip.class", root)
        wrapper = [*CONTAINER, "run", "--root", root, "--bind", jdk.home,
                   *(["--tmpfs", tmp] if tmp else []), *options, "--"]
        app = start_app(jdk, "Zip", classpath=["/"], wrapper=wrapper, ready=None)
        app.java_pid = int(app.expect("PID"))
        app.root = Path(f"/proc/{app.java_pid}/root")
        app.expect("READY")
        return app

    return start


def assert_sees_zlib(profile):
    zipper = profile.matching(r"^\[zipper tid=")
    assert zipper.total >= 20 and zipper.share(ZLIB_UNDER_JAVA) > 0.8, profile


def assert_nothing_is_left(app):
    assert app.ask("") == "ALIVE" and "Full thread dump" not in app.stdout
    left = [path.name for folder in ("tmp", "data") for path in (app.root / folder).iterdir()]
    assert [name for name in left if not name.startswith(("hsperfdata_", ".java_pid"))] == []


def record(pid, *args):
    return ["-d", "500ms", "-i", "1ms", "-t", *args, pid]


def test_every_namespace_and_a_bare_root(jdk, contain, everytick):
    app = contain(jdk, "--user-namespace", "--uid", 1000, "--clock-offset", 86400)
    assert_sees_zlib(everytick.collapsed(*record(app.java_pid)))
    assert_nothing_is_left(app)


def test_each_engine_in_turn_across_namespaces(any_jdk, contain, everytick):
    app = contain(any_jdk, "--user-namespace", "--clock-offset", 86400)
    for engine in ("bpf", "perf", "timer"):
        assert_sees_zlib(everytick.collapsed(*record(app.java_pid, "--engine", engine)))


@pytest.mark.parametrize("event", ["wall", "offcpu"])
def test_waits_across_namespaces(any_jdk, contain, everytick, event):
    app = contain(any_jdk, "--user-namespace", "--uid", 1000, "--clock-offset", 86400)
    profile = everytick.collapsed("-e", event, "-d", 1, "-t", "--total", app.java_pid)
    asleep_ns = profile.weight(r"^\[sleeper tid=.*Zip\.nap;java/lang/Thread\.sleep")
    assert 0.4e9 < asleep_ns < 3e9, profile
    assert_nothing_is_left(app)


def test_after_chroot(any_jdk, contain, everytick):
    app = contain(any_jdk, "--chroot")
    assert_sees_zlib(everytick.collapsed(*record(app.java_pid)))
    assert_nothing_is_left(app)


def test_noexec_tmp_with_another_writable_mount(any_jdk, contain, everytick):
    app = contain(any_jdk, "--tmpfs", "/data", "--uid", 1000, tmp="/tmp:noexec")
    assert_sees_zlib(everytick.collapsed(*record(app.java_pid)))
    assert "/data/.everytick-" in Path(f"/proc/{app.java_pid}/maps").read_text()
    assert_nothing_is_left(app)


@pytest.mark.parametrize("tmp, cause", [("/tmp:noexec", "mounted noexec"), (None, "read-only"),
                                        ("/tmp:size=64k", "No space left")])
def test_nowhere_to_write_points_to_agentpath(any_jdk, contain, everytick, tmp, cause):
    app = contain(any_jdk, tmp=tmp)
    message = everytick(app.java_pid, status=1).stderr
    assert cause in message and "-agentpath" in message and message.count("\n") == 1
    assert_nothing_is_left(app)


@pytest.mark.parametrize("missing_calls", [[], ["openat2=ENOSYS", "pidfd_send_signal=ENOSYS"]],
                         ids=["new-kernel", "old-kernel"])
def test_a_link_for_tmp_stays_inside_the_root(any_jdk, contain, stage, workdir, missing_calls):
    """/tmp leads to a path that names one folder inside and another outside."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outer:
        (workdir / "root" / outer.lstrip("/")).mkdir(parents=True)
        (workdir / "root/tmp").symlink_to(outer)
        untouched = os.stat(outer).st_mtime_ns
        app = contain(any_jdk)
        command = [*CONTAINER, "deny", "bpf=EPERM", *missing_calls, "--", stage.everytick]
        result = run([*command, *record(app.java_pid, "-o", "collapsed")])
        assert_sees_zlib(Collapsed(result.stdout))
        assert os.stat(outer).st_mtime_ns == untouched


def beside(app, stage, capabilities, seccomp=()):
    """The command in a container that shares only its pid namespace with the JVM's."""
    return ["nsenter", "--pid", "--target", app.java_pid, "unshare", "--mount-proc",
            "setpriv", "--bounding-set", DEFAULT_CAPABILITIES + capabilities, *seccomp,
            stage.everytick]


@pytest.mark.parametrize("event", ["cpu", "offcpu"])
def test_a_sidecar_that_may_use_bpf(any_jdk, contain, stage, event):
    app = contain(any_jdk, "--uid", 1000)
    command = beside(app, stage, ",+sys_ptrace,+perfmon,+bpf,+syslog")
    profile = Collapsed(run([*command, *record(1, "-e", event, "-o", "collapsed")]).stdout)
    if event == "cpu":
        assert_sees_zlib(profile)
    else:
        assert profile.weight(r"Zip\.nap;.*futex.*_\[k\]") > 0.1e9, profile
    assert_nothing_is_left(app)


def test_a_sidecar_that_may_use_only_perf(any_jdk, contain, stage):
    app = contain(any_jdk, "--uid", 1000)
    command = beside(app, stage, ",+sys_ptrace,+perfmon,+syslog")
    result = run([*command, *record(1, "--engine", "perf", "-o", "collapsed")])
    assert_sees_zlib(Collapsed(result.stdout))
    assert "kallsyms" not in result.stderr


def test_a_sidecar_where_seccomp_denies_perf_and_bpf(any_jdk, contain, stage):
    app = contain(any_jdk, "--uid", 1000)
    refused = run([*beside(app, stage, "", DEFAULT_FILTER), 1], status=1)
    assert "SYS_PTRACE" in refused.stderr

    command = beside(app, stage, ",+sys_ptrace", DEFAULT_FILTER)
    result = run([*command, *record(1, "-o", "collapsed")])
    assert "timer" in result.stderr
    assert_sees_zlib(Collapsed(result.stdout))
    assert "BPF" in run([*command, "-e", "offcpu", 1], status=1).stderr
    assert_nothing_is_left(app)


def test_inside_the_jvms_own_container_with_no_privilege(any_jdk, start_app, stage):
    require_root()
    app = start_app(any_jdk, "Zip", ready=None,
                    wrapper=[*DEFAULT_FILTER, *CONTAINER, "run", "--uid", 1000, "--"])
    pid = app.expect("PID")
    app.expect("READY")
    command = [*DEFAULT_FILTER, "nsenter", "--pid", "--mount", "--net", "--target", pid,
               "--setuid", 1000, "--setgid", 1000, stage.everytick]
    assert_sees_zlib(Collapsed(run([*command, *record("Zip", "-o", "collapsed")]).stdout))
    sleeper = Collapsed(run([*command, "-e", "wall", "-d", "500ms", "-o", "collapsed", 1]).stdout)
    assert sleeper.weight(r"Zip\.nap;java/lang/Thread\.sleep") > 5


def test_agentpath_in_pid_1_needs_no_tmp(any_jdk, stage, start_app):
    require_root()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as out:
        read_only_tmp = ["sh", "-c", 'mount -o bind,ro /tmp /tmp && exec "$@"', "sh"]
        agent = stage.agentpath(f"start,interval=1ms,threads,file={out}/zip.collapsed")
        app = start_app(any_jdk, "Zip", jvm_args=[agent],
                        wrapper=[*CONTAINER, "run", "--", *read_only_tmp])
        time.sleep(1)
        assert app.finish() == 0
        assert Collapsed.read(f"{out}/zip.collapsed").weight(ZLIB_UNDER_JAVA) >= 20
