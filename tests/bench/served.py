"""Whether requests are counted exactly, in bounded memory, at a high rate and on many connections.

Run `make bench-served` as root on a quiet machine. The load is h2load's, from nghttp2-client.
"""

import argparse
import contextlib
import json
import re
import resource
import shutil
import sys
import time
from pathlib import Path

import harness
import scenarios

# name: connections, and the requests a second on each, or None for as many as will go
CASES = {"rate": (64, None), "connections": (10_000, 1)}
OPTIONS = {"none": None, "sockets": ["-e", "served"], "probes": ["-e", "wall", "--span", "auto"],
           "both": ["-e", "all", "--span", "auto"]}
RATE = 50_000


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def send(port, case, seconds, watched):
    """Returns the requests, their rate, and the peak MB of each watched process in each half."""
    connections, rate = CASES[case]
    count = seconds * (connections * rate if rate else RATE)
    command = ["h2load", "--h1", "-c", connections, "-n", count, *(["--rps", rate] if rate else []),
               f"http://127.0.0.1:{port}/inline/1?ms=0"]
    sizes = []
    with contextlib.closing(harness.Process(command)) as client:
        while client.alive:
            sizes.append([resident_mb(pid) for pid in watched])
            time.sleep(0.2)
        assert client.wait() == 0 and f" {count} succeeded" in client.stdout, client.stdout
    halves = sizes[:len(sizes) // 2 + 1], sizes[len(sizes) // 2:]
    peaks = [[max(row[i] for row in half) for half in halves] for i in range(len(watched))]
    return count, float(re.search(r"([\d.]+) req/s", client.stdout)[1]), peaks


def measure(stage, folder, case, name, seconds):
    """Prints one row, and returns whether its count was exact."""
    java = scenarios.server_command(stage, harness.require_jdk(21),
                                    scenarios.SCENARIOS["netty-plain"],
                                    ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"])
    path = folder / f"{case}-{name}.jfr"
    with contextlib.closing(harness.Process(java)) as server:
        port, watched = int(server.expect("READY")), [server.pid]
        send(port, "rate", 4, [])
        if OPTIONS[name]:
            harness.run([stage.everytick, "start", *OPTIONS[name], "-f", path, server.pid])
            said = harness.run([stage.everytick, "status", server.pid])
            watched.append(re.search(r"recorder: process (\d+)", said.stdout + said.stderr)[1])
        count, rate, peaks = send(port, case, seconds, watched)
        row = f"{case:12}{name:8}{rate:8,.0f}/s  " + "  ".join(
            f"{who} {first:.0f} then {second:.0f} MB"
            for who, (first, second) in zip(("JVM", "recorder"), peaks))
        if not OPTIONS[name]:
            print(row, flush=True)
            return True
        harness.run([stage.everytick, "stop", server.pid])
    served = json.loads(harness.run([stage.everytick, "explain", "--json", path]).stdout)["served"]
    print(f"{row}  file {path.stat().st_size / 2**20:.1f} MB  counted {served['count']:,} of "
          f"{count:,}, {served['open']['count']} open", flush=True)
    return served["count"] == count and not served["open"]["count"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--setup", choices=OPTIONS, action="append")
    args = parser.parse_args()
    if not shutil.which("h2load"):
        sys.exit("h2load is missing: run `scripts/packages.sh install bench`")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    folder = harness.public_folder()
    try:
        with contextlib.closing(harness.Stage()) as stage:
            exact = [measure(stage, folder, case, name, args.seconds)
                     for case in args.case or CASES for name in args.setup or OPTIONS]
    finally:
        shutil.rmtree(folder)
    sys.exit(0 if all(exact) else "a count was not exact")


if __name__ == "__main__":
    main()
