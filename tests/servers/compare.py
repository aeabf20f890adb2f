"""Records real servers under load, and prints what the client saw beside everytick's `served`."""

import argparse
import contextlib
import fnmatch
import json
import shlex
import shutil
import sys

import harness
import scenarios
import verdict
from harness import NOBODY, ROOT


def show_figures(name, served):
    times = "  ".join(f"{p} {served.get(f'{p}_ms') or 0:7.1f}" for p in ("p50", "p99", "max"))
    print(f"  {name:6} {served['count']:6} done  {times}  {served['open']['count']} open")


def show(scenario, outcome):
    show_figures("client", verdict.client_figures(scenario, outcome))
    if not (served := outcome.report.get("served")):
        return
    show_figures(served["source"], served)
    if (tail := served.get("tail")) and tail["total_ms"]:
        shares = {cause: ms / tail["total_ms"] for cause, ms in tail["ms_by_cause"].items()}
        print(f"  tail of {tail['count']}, planted {scenario.cause}:", ", ".join(
            f"{cause} {share:.0%}" for cause, share in shares.items() if share >= 0.005))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog="Scenarios: " + " ".join(scenarios.SCENARIOS))
    parser.add_argument("patterns", nargs="+", metavar="SCENARIO", help="a name, or a glob")
    parser.add_argument("--user", choices=(ROOT, NOBODY), help="by default, each in turn")
    parser.add_argument("--setup", choices=scenarios.SETUPS, help="in place of --user")
    parser.add_argument("--jdk", type=int)
    parser.add_argument("--options", type=shlex.split, help="for `everytick start`")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=scenarios.COUNT, help="of requests")
    parser.add_argument("--json", action="store_true", help="also print all of `served`")
    parser.add_argument("--text", action="store_true", help="also print the explanation")
    parser.add_argument("--keep", metavar="FOLDER", help="for the recordings")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(scenarios.SCENARIOS, pattern):
            parser.error(f"no scenario matches {pattern}: see --help")
    return args


def setups(args):
    if args.setup:
        return [scenarios.SETUPS[args.setup]]
    if args.options:
        return [scenarios.Setup(user, tuple(args.options)) for user in (ROOT, NOBODY)
                if args.user in (user, None)]
    return [setup for setup in scenarios.SETUPS.values() if args.user in (setup.user, None)]


def compare(stage, name, setup, args):
    scenario = scenarios.SCENARIOS[name]
    print(f"{name} as {setup.user} with {shlex.join(setup.options)}", flush=True)
    workdir = harness.public_folder(0o777)
    try:
        jdk = args.jdk and harness.require_jdk(args.jdk)
        outcome = scenarios.record(stage, workdir, scenario, setup, jdk, args.seed, args.count)
        if args.keep:
            shutil.copy(workdir / "served.jfr", f"{args.keep}/{name}-{setup.user}.jfr")
    except AssertionError as error:
        print(f"  FAILED: {error}")
        return False
    finally:
        shutil.rmtree(workdir)
    show(scenario, outcome)
    if args.json:
        print(json.dumps(outcome.report.get("served"), indent=1))
    if args.text:
        print(outcome.messages, outcome.text, sep="")
    found = verdict.shortcomings(scenario, outcome)
    print("  FAILED: " + "; ".join(found) if found else "  passed")
    return not found


def main():
    args = parse_arguments()
    with contextlib.closing(harness.Stage()) as stage:
        passed = [compare(stage, name, setup, args) for pattern in args.patterns
                  for name in fnmatch.filter(scenarios.SCENARIOS, pattern)
                  for setup in setups(args)]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
