"""Two requests deadlock on a monitor and a lock, beside threads that only wait long for a lock."""

import contextlib
import time

from planting import Plant, Surroundings, steady

BEHIND = 3


def _send_both(server, client):
    client.send("/transfer/1?ms=1")
    client.send("/refund/1?ms=1")
    client.run([(0.5, "/orders/1?ms=1")])


def _send_behind(server, client):
    for i in range(BEHIND):
        client.send(f"/balance/{i}?ms=1")
        time.sleep(0.01)


def _surroundings(before):
    def during(server, client):
        if not before:
            _send_both(server, client)
        _send_behind(server, client)

    return lambda workdir, planted, user: contextlib.nullcontext(
        Surroundings(before=_send_both if before else None, during=during))


def _check(outcome):
    deadlocks = outcome.report.get("deadlocks", [])
    if [(len(each["cycle"]), len(each["behind"])) for each in deadlocks] != [(2, BEHIND)]:
        yield f"there is not one deadlock of two threads with {BEHIND} behind it"


def _plant(before, *names):
    return Plant("Transfers", steady(orders=50), surroundings=_surroundings(before), check=_check,
                 names=("^Deadlock", r"Transfers\.transfer:\d+", r"Transfers\.balance:\d+",
                        "ReentrantLock", r"Transfers\$Account", rf"{BEHIND} for GET /balance",
                        *names),
                 decoy="export")


PLANTS = {
    "deadlock": _plant(False, "into the recording", "serving GET /transfer", "serving GET /refund"),
    "earlier-deadlock": _plant(True, "since before the recording"),
}
