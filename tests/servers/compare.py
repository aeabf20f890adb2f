"""Records real servers under load, and prints what the client saw beside everytick's `served`."""

import argparse
import contextlib
import fnmatch
import json
import shlex
import shutil
import sys

import harness
import load
import scenarios
from harness import NOBODY, ROOT


def figures(count, p50, p99, longest, still_open):
    return f"{count:6} done  p50 {p50:7.1f}  p99 {p99:7.1f}  max {longest:7.1f}  {still_open} open"


def show(scenario, user, outcome):
    ms = outcome.client_ms(scenario.waits_in_socket and user != ROOT)
    print("  client", figures(len(ms), *(load.percentile(ms or [0], p) for p in (50, 99, 100)),
                              len(outcome.unanswered)))
    if not (served := outcome.report.get("served")):
        print("  the JSON has no `served`")
        return
    print(f"  {served['source']:6}",
          figures(served["count"], *(served.get(f"{p}_ms") or 0 for p in ("p50", "p99", "max")),
                  served["open"]["count"]))
    if (tail := served.get("tail")) and tail["total_ms"]:
        shares = {cause: ms / tail["total_ms"] for cause, ms in tail["ms_by_cause"].items()}
        print(f"  tail of {tail['count']}, planted {scenario.cause}:", ", ".join(
            f"{cause} {share:.0%}" for cause, share in shares.items() if share >= 0.005))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog="Scenarios: " + " ".join(scenarios.SCENARIOS))
    parser.add_argument("patterns", nargs="+", metavar="SCENARIO", help="a name, or a glob")
    parser.add_argument("--user", choices=(ROOT, NOBODY), help="by default, each in turn")
    parser.add_argument("--jdk", type=int)
    parser.add_argument("--options", type=shlex.split, help="for `everytick start`")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=scenarios.COUNT, help="of requests")
    parser.add_argument("--json", action="store_true", help="also print all of `served`")
    parser.add_argument("--keep", metavar="FOLDER", help="for the recordings")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(scenarios.SCENARIOS, pattern):
            parser.error(f"no scenario matches {pattern}: see --help")
    return args


def compare(stage, name, user, args):
    scenario = scenarios.SCENARIOS[name]
    print(f"{name} as {user}", flush=True)
    workdir = harness.public_folder(0o777)
    try:
        jdk = args.jdk and harness.require_jdk(args.jdk)
        outcome = scenarios.record(stage, workdir, scenario, user, args.options, jdk, args.seed,
                                   args.count)
        if args.keep:
            shutil.copy(workdir / "served.jfr", f"{args.keep}/{name}-{user}.jfr")
    except AssertionError as error:
        print(f"  FAILED: {error}")
        return False
    finally:
        shutil.rmtree(workdir)
    show(scenario, user, outcome)
    if args.json:
        print(outcome.messages, json.dumps(outcome.report.get("served"), indent=1))
    return True


def main():
    args = parse_arguments()
    with contextlib.closing(harness.Stage()) as stage:
        passed = [compare(stage, name, user, args) for pattern in args.patterns
                  for name in fnmatch.filter(scenarios.SCENARIOS, pattern)
                  for user in ([args.user] if args.user else [ROOT, NOBODY])
                  if user == ROOT or not scenarios.SCENARIOS[name].own_network]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
