"""The peer or file of each wait, with BPF and without."""

import os
import subprocess

import pytest

import harness
from harness import NOBODY, ROOT
from sampling import record

EVENTS = {"wall": NOBODY, "offcpu": ROOT}
# A network of its own, and the working directory again as /mnt.
NAMESPACES = ["unshare", "--net", "--mount", "sh", "-c",
              'ip link set lo up && mount --bind . /mnt && cd /mnt && exec "$@"', "sh"]


def start_peers(start_app, jdk, workdir, **options):
    """Returns the app, and what each of its threads says that it waits for."""
    on_disk = subprocess.check_output(["stat", "-fc%T", workdir]).strip() != b"tmpfs"
    app = start_app(jdk, "Peers", *["files"] * on_disk, ready=None, **options)
    lines = iter(app.readline, "READY")
    return app, dict(line.split(" ", 2)[1:] for line in lines if line.startswith("WAITS"))


def waited_for(result, event, thread):
    report = result.json("-e", event, "-t", "-I", f"[{thread} tid=*")["events"][event]
    return {entry["value"] for kind in report.get("attributes", {}).values()
            for entry in kind["top"]} or {"nothing"}


def assert_named(everytick, app, expected, event, user):
    """A quick disk or a busy machine can leave a thread with no sample, so this records on."""
    missing = dict(expected)

    def all_seen():
        result = record(everytick, app, 0.3, "-e", event, "-i", "2ms", user=user)
        for thread, subject in list(missing.items()):
            found = waited_for(result, event, thread)
            assert found in ({subject}, {"nothing"}), (event, thread)
            if found == {subject}:
                del missing[thread]
        print("missing", event, missing)
        return not missing

    harness.wait_until(all_seen, f"{event} to name every peer and file")


# JDK 13 replaced the sockets' implementation, and JDK 16 added Unix sockets.
@pytest.mark.parametrize("version", [8, 21])
def test_each_wait_has_its_peer_or_file(version, start_app, everytick, workdir):
    app, expected = start_peers(start_app, harness.require_jdk(version), workdir, user=NOBODY)
    for event, user in EVENTS.items():
        assert_named(everytick, app, expected, event, user)


def test_names_are_those_of_the_jvms_namespaces(any_jdk, start_app, everytick, workdir):
    app, expected = start_peers(start_app, any_jdk, workdir, user=ROOT, wrapper=NAMESPACES,
                                jvm_args=["-Djava.net.preferIPv4Stack=true"])
    assert os.readlink(f"/proc/{app.pid}/cwd") == "/mnt"
    some = {thread: subject for thread, subject in expected.items()
            if thread in ("read", "accepted", "connect", "unix", "fsync")}
    for event in EVENTS:
        assert_named(everytick, app, some, event, ROOT)

    result = record(everytick, app, 0.3, "-e", "wall,offcpu", "--no-paths", user=ROOT)
    assert b"secret" not in (workdir / result.path).read_bytes()
    for event in result.json()["events"].values():
        assert expected["read"] in [peer["value"] for peer in event["attributes"]["peer"]["top"]]
        assert "file" not in event["attributes"]
