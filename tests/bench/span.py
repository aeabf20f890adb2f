#!/usr/bin/env python3
"""What --span adds to one call, on each JDK. Run `make all test-apps` first, on a quiet machine."""

import contextlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import harness  # noqa: E402

LIMIT_NS = 200


def nanoseconds_per_call(app):
    app.send("bench")
    return float(app.expect("DONE"))


def measure(stage, jdk):
    with contextlib.closing(harness.Process(stage.java_command(jdk, "Timed"))) as app:
        app.expect("READY")
        plain = nanoseconds_per_call(app)
        harness.run([stage.everytick, "start", "--span", "Timed.tiny", app.pid])
        try:
            return plain, nanoseconds_per_call(app)
        finally:
            harness.run([stage.everytick, "stop", app.pid])


def main():
    worst = 0
    print("JDK  plain ns  timed ns  added ns")
    with contextlib.closing(harness.Stage()) as stage:
        for version, jdk in harness.installed_jdks().items():
            plain, timed = measure(stage, jdk)
            print(f"{version:3}  {plain:8.1f}  {timed:8.1f}  {timed - plain:8.1f}")
            worst = max(worst, timed - plain)
    return 0 if worst < LIMIT_NS else f"a timed call costs over {LIMIT_NS} ns more"


if __name__ == "__main__":
    sys.exit(main())
