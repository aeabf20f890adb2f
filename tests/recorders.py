"""Watching and ending the recorders that a test has started."""

import contextlib
import os
import re
import select
import signal
from pathlib import Path

import harness

SPIN = r"Spin\.spin"


class OnTerminal:
    """everytick with a terminal of its own for standard error and for Ctrl-C."""

    def __init__(self, spawn, command, **options):
        self._master, self._terminal = os.openpty()
        self.screen = ""
        script = 'exec setsid --ctty "$@" 2>"$0" <"$0"'
        self.process = spawn(["sh", "-c", script, os.ttyname(self._terminal), *command], **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._master)
        os.close(self._terminal)

    def read(self):
        while select.select([self._master], [], [], 0)[0]:
            self.screen += os.read(self._master, 65536).decode(errors="replace")
        return self.screen

    def await_samples(self, least=20):
        def enough():
            alive = self.process.alive
            count = samples_in(self.read())
            assert alive, self.screen
            return count >= least

        harness.wait_until(enough, "samples on the progress line")

    def press_ctrl_c(self):
        os.write(self._master, b"\x03")

    def wait(self):
        harness.wait_until(lambda: (self.read(), not self.process.alive)[1], "everytick to end")
        self.read()
        return self.process.wait()


def samples_in(text):
    """The last count of samples in progress lines or a status."""
    return int((re.findall(r"([\d,]+) samples", text) or ["0"])[-1].replace(",", ""))


def await_samples(everytick, pid, least=20, **options):
    """Waits until a background recording has so many, and returns its recorder's pid."""
    def status():
        text = everytick("status", pid, **options).stdout
        return samples_in(text) >= least and text

    return int(re.search(r"recorder: process (\d+)", harness.wait_until(status, "samples"))[1])


def await_end(pid):
    def ended():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True

    harness.wait_until(ended, f"process {pid} to end")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
