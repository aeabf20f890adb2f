"""A background thread uses up the CPU quota, beside one that wakes often and does little."""

import contextlib

import pytest

import limits
from planting import Plant, Surroundings, steady


@contextlib.contextmanager
def _in_cgroup(workdir, planted, user):
    """The quota is wide while the agent is loaded."""
    if not limits.can_make_cgroup("cpu"):
        pytest.skip("cannot make a cgroup with a CPU quota")
    with contextlib.closing(limits.Cgroup("cpu")) as cgroup:
        def during(server, client):
            client.run([(0, "/begin/1?ms=1")])
            cgroup.allow_cpus(0.4)

        cgroup.allow_cpus(8)
        yield Surroundings({"cgroup": cgroup.folder.name}, during=during,
                           before=lambda server, client: cgroup.take_in(server.pid))


def _check(outcome):
    tail = outcome.report["served"]["tail"]
    if tail["ms_by_cause"]["throttled"] < tail["total_ms"] / 2:
        yield "under half of the tail is throttled"


PLANTS = {
    "cpu-quota": Plant("Reindex", steady(ms=5, orders=40), surroundings=_in_cgroup, check=_check,
                       names=(r"GET /orders/\{id\}", "quota of 0.4 CPUs", "<cgroup>", '"reindexer"',
                              r"Reindex\.rebuildIndex"),
                       decoy="(?i)metrics"),
}
