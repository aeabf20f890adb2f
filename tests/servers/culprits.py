"""Plants causes in real servers, and checks that everytick's first finding names each."""

import argparse
import contextlib
import fnmatch
import shutil
import sys

import harness
import load
import planting
import scenarios
from plants import PLANTS

VARIANTS = {"planted": True, "healthy": False}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Plants: " + " ".join(PLANTS))
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PLANT",
                        help="a name, or a glob; by default, all")
    parser.add_argument("--setup", choices=scenarios.SETUPS, help="by default, each in turn")
    parser.add_argument("--variant", choices=VARIANTS, help="by default, each in turn")
    parser.add_argument("--jdk", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--text", action="store_true", help="print the whole explanation")
    parser.add_argument("--keep", metavar="FOLDER", help="for the recordings")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not fnmatch.filter(PLANTS, pattern):
            parser.error(f"no plant matches {pattern}: see --help")
    return args


def judge(stage, name, variant, setup, args):
    print(f"{name}, {variant}, {setup}", flush=True)
    workdir = harness.public_folder(0o777)
    try:
        outcome = planting.record(stage, workdir, PLANTS[name], scenarios.SETUPS[setup],
                                  VARIANTS[variant], args.jdk and harness.require_jdk(args.jdk),
                                  args.seed)
        if args.keep:
            shutil.copy(workdir / "served.jfr", f"{args.keep}/{name}-{variant}-{setup}.jfr")
    except AssertionError as error:
        print(f"  FAILED: {error}")
        return False
    finally:
        shutil.rmtree(workdir)
    ms = [request.ms for request in outcome.requests] or [0]
    print(f"  client: p50 {load.percentile(ms, 50):.1f} ms, p99 {load.percentile(ms, 99):.1f} ms")
    found = planting.shortcomings(PLANTS[name], outcome)
    print(outcome.messages + outcome.text if args.text or found
          else "  " + outcome.report["findings"][0]["text"])
    print("  FAILED: " + "; ".join(found) if found else "  passed", flush=True)
    return not found


def main():
    args = parse_arguments()
    with contextlib.closing(harness.Stage()) as stage:
        passed = [judge(stage, name, variant, setup, args)
                  for pattern in args.patterns for name in fnmatch.filter(PLANTS, pattern)
                  for variant in VARIANTS if args.variant in (variant, None)
                  for setup in PLANTS[name].setups if args.setup in (setup, None)]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
