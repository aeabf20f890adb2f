"""How much compiled code a JVM's first --span costs a warm Tomcat, and whether a call is missed."""

import argparse
import contextlib
import http.client
import json
import shutil
import time

import harness
import scenarios
from inlined import DISCARDS_ALL, LOG_COMPILATION, compiled_methods

REQUESTS = 1000


def send(port, count):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for i in range(count):
            connection.request("GET", f"/orders/{i}?ms=0")
            connection.getresponse().read()


def measure(stage, version, pattern, args, folder):
    def everytick(*words):
        return harness.run([stage.everytick, *words], cwd=folder)

    command = scenarios.server_command(stage, harness.require_jdk(version),
                                       scenarios.SCENARIOS[f"{args.server}-plain"], LOG_COMPILATION)
    with contextlib.closing(harness.Process(command, cwd=folder)) as app:
        port = int(app.expect("READY"))
        send(port, args.warm_up)
        before = compiled_methods(app.stderr)
        began = time.monotonic()
        everytick("start", "--span", pattern, "-f", "out.json", app.pid)
        start_seconds = time.monotonic() - began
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
    print(f"JDK {version} --span {pattern}: of {len(before)} compiled methods, {at_start} gone at "
          f"the start ({start_seconds:.1f} s), and {in_all} ({in_all / len(before):.1%}) with "
          f"the end; of {REQUESTS} requests it counted {counts}",
          *(text for text in report["recording"]["warnings"] if DISCARDS_ALL in text), flush=True)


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
                measure(stage, version, pattern, args, folder)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
