"""One endpoint syncs a file on a slow disk, beside a background thread that syncs another."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import harness
from planting import Plant, Surroundings, steady

SYNC_MS = 150


@contextlib.contextmanager
def slow_disk(workdir, planted, user):
    disk = workdir / "disk"
    disk.mkdir(exist_ok=True)
    command = [sys.executable, Path(__file__).parents[1] / "slow_disk.py", disk, SYNC_MS / 1000]
    with contextlib.closing(harness.Process(command, user=harness.ROOT)) as server:
        try:
            server.expect("READY")
            yield Surroundings({"disk": disk})
        finally:
            server.signal(signal.SIGTERM)
            server.wait()
    assert not os.path.ismount(disk)


def table_has_the_file(outcome):
    rows = {Path(row["name"]).name: row for row in outcome.report["waits"]["files"]["top"]}
    if "journal" not in rows or rows["journal"]["max_ms"] < 0.8 * SYNC_MS:
        yield "the table of files lacks the journal's slow waits"


PLANTS = {
    "slow-fsync": Plant("Ledger", steady(pay=50, orders=50), surroundings=slow_disk,
                        names=(r"GET /pay/\{id\}", "sync|disk", r"Ledger\.commit:30",
                               "<disk>/journal"),
                        decoy=r"backup|Ledger\.archive", check=table_has_the_file),
}
