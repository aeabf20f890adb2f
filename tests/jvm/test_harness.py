"""The harness must notice what other tests rely on it to notice."""

import os
import signal

import pytest

from harness import NOBODY, Collapsed, Process


def test_app_answers_as_an_ordinary_user(jdk, start_app):
    app = start_app(jdk, "Spin", user=NOBODY)
    assert os.stat(f"/proc/{app.pid}").st_uid != 0
    assert app.ask("hello") == "hello"
    assert app.finish() == 0


def test_jvm_crash_is_a_failure(any_jdk, stage, tmp_path):
    app = Process(stage.java_command(any_jdk, "Spin"), cwd=tmp_path)
    with pytest.raises(AssertionError, match="crashed with status -6"):
        try:
            app.expect("READY")
            app.signal(signal.SIGSEGV)
            app.wait()
        finally:
            app.close()
    assert (tmp_path / f"hs_err_pid{app.pid}.log").exists()


def test_collapsed_stacks_are_summed_and_selected():
    profile = Collapsed("[main tid=1];a;b 3\na;c 1\n[main tid=1];a;b 4\n")
    assert profile.stacks == {("[main tid=1]", "a", "b"): 7, ("a", "c"): 1}
    assert profile.share(";b$") == 7 / 8
    assert profile.without(";b$").frames == {"a", "c"}
