#!/usr/bin/python3
"""check-cycles.py OBJECT_FOLDER OBJECT...: fails if source files depend on each other in a cycle.

A file depends on those that it includes, and on those whose functions or variables its object uses.
"""

import collections
import graphlib
import re
import subprocess
import sys
from pathlib import Path


def includes(sources):
    """Yields (file, header, reason) for the sources and all of our headers that they reach."""
    pending, seen = list(sources), set(sources)
    while pending:
        file = pending.pop()
        for header in map(Path, re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)):
            if header.exists():
                yield file, header, f"{file} includes {header}"
                if header not in seen:
                    seen.add(header)
                    pending.append(header)


def uses(sources):
    """Yields (file, other file, reason), given the source of each object."""
    listing = subprocess.check_output(
        ["nm", "--print-file-name", "--portability", "--extern-only", *sources], text=True)
    symbols = [(sources[file.rstrip(":")], name, kind in "Uw")
               for file, name, kind, *_ in map(str.split, listing.splitlines())]
    homes = {name: file for file, name, undefined in symbols if not undefined}
    for file, name, undefined in symbols:
        if undefined and name in homes:
            yield file, homes[name], f"{file} uses {name} of {homes[name]}"


def main(folder, *objects):
    sources = {name: Path(name).relative_to(folder).with_suffix(".c") for name in objects}
    sources = {name: source for name, source in sources.items() if source.exists()}
    reasons = collections.defaultdict(dict)
    for file, other, reason in [*uses(sources), *includes(sorted(sources.values()))]:
        reasons[file].setdefault(other, reason)

    status = 0
    while True:
        try:
            graphlib.TopologicalSorter(reasons).prepare()
            return status
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        status = 1
        print("a cycle among files:", file=sys.stderr)
        for file, other in zip(cycle, cycle[1:]):
            print(f"  {reasons[file].pop(other)}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
