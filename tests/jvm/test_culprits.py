"""On real servers, the first finding names the cause that was planted, and not its decoy.

`make culprits` also runs every plant in the other set-ups, and with nothing planted.
"""

import pytest

import planting
import scenarios
from plants import PLANTS

pytestmark = pytest.mark.alone

MUST_BE_NAMED = [
    "hikari-pool", "fan-out", "blocked-loop", "saturated-executor", "slow-fsync", "safepoint-loop",
    "zgc-stalls", "cpu-quota", "deadlock", "pinned", "flow-control",
]


@pytest.fixture
def judge(stage, workdir):
    def judged(name, setup, planted):
        outcome = planting.record(stage, workdir, PLANTS[name], scenarios.SETUPS[setup], planted)
        found = planting.shortcomings(PLANTS[name], outcome)
        assert not found, "\n".join([*found, outcome.text])

    return judged


@pytest.mark.parametrize("name", MUST_BE_NAMED)
def test_the_planted_cause_comes_first(judge, name):
    judge(name, "both", planted=True)


@pytest.mark.parametrize("name", ["hikari-pool", "fan-out"])
def test_an_ordinary_user_is_told_what_can_be_known(judge, name):
    judge(name, "probes", planted=True)


@pytest.mark.parametrize("name", ["hikari-pool", "flow-control"])
def test_nothing_planted_gets_no_culprit(judge, name):
    judge(name, "both", planted=False)
