"""How much compiled code a JVM's first --span costs a warm Tomcat, and whether a call is missed."""

import argparse
import contextlib
import dataclasses
import http.client
import json
import shutil

import harness
import scenarios
from inlined import DISCARDS_ALL, LOG_COMPILATION, compiled_methods

REQUESTS = 1000


@dataclasses.dataclass
class Cost:
    compiled: int  # before the recording
    discarded: int  # of those, as it began and as it ended
    counts: dict  # of REQUESTS, by timed method, and as `served`
    warnings: list


def send(port, count):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for i in range(count):
            connection.request("GET", f"/orders/{i}?ms=0")
            connection.getresponse().read()


def measure(stage, folder, jdk, pattern="auto", server="tomcat9", warm_up=20000):
    def everytick(*words):
        return harness.run([stage.everytick, *words], cwd=folder)

    # With -Xbatch, no compilation from the warm-up is left to replace code as the recording begins.
    command = scenarios.server_command(stage, jdk, scenarios.SCENARIOS[f"{server}-plain"],
                                       ["-Xbatch", *LOG_COMPILATION])
    with contextlib.closing(harness.Process(command, cwd=folder)) as app:
        port = int(app.expect("READY"))
        send(port, warm_up)
        before = compiled_methods(app.stderr)
        everytick("start", "--span", pattern, "-f", "out.json", app.pid)
        at_start = len(before - compiled_methods(app.stderr))
        send(port, REQUESTS)
        # In between, the JIT goes on replacing code for its own reasons.
        left = before & compiled_methods(app.stderr)
        everytick("stop", app.pid)
        in_all = at_start + len(left - compiled_methods(app.stderr))
    report = json.loads((folder / "out.json").read_text())
    counts = {name: span["count"] for name, span in report.get("spans", {}).items()}
    if served := report.get("served"):
        counts["served"] = served["count"]
    return Cost(len(before), in_all, counts, report["recording"]["warnings"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["auto"], metavar="PATTERN")
    parser.add_argument("--jdk", type=int, action="append")
    parser.add_argument("--server", default="tomcat9")
    parser.add_argument("--warm-up", type=int, default=20000, metavar="REQUESTS")
    args = parser.parse_args()
    folder = harness.public_folder(0o777)
    with contextlib.closing(harness.Stage()) as stage:
        for version in args.jdk or (8, 11, 17, 21):
            for pattern in args.patterns:
                cost = measure(stage, folder, harness.require_jdk(version), pattern, args.server,
                               args.warm_up)
                print(f"JDK {version} --span {pattern}: {cost.discarded} of {cost.compiled} "
                      f"compiled methods discarded ({cost.discarded / cost.compiled:.1%}); of "
                      f"{REQUESTS} requests it counted {cost.counts}",
                      *(text for text in cost.warnings if DISCARDS_ALL in text), flush=True)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
