"""Tomcat 10 on virtual threads, with two carriers. A few reports wait for a slow backend."""

import scenarios
from planting import Plant
from plants.behind import ORDERS, REPORT, with_backends, with_burst

TWO_CARRIERS = (*scenarios.QUIET_JVM, "-Djdk.virtualThreadScheduler.parallelism=2")
SLOW_CALL = r"<rates>,? in plants\.Quotes\.fetchRates:\d+"
PINNED = r"pinned to its carrier by synchronized in plants\.Quotes\.refresh:\d+"


def plant(reports, names, jdk=21, **properties):
    return Plant("Quotes", with_burst("report", reports, orders=100), names=names, jdk=jdk,
                 decoy="pollNews", jvm_args=TWO_CARRIERS,
                 surroundings=with_backends("rates", "news", virtual="true", **properties),
                 # Only --span auto follows a request that has left its carrier.
                 setups=("both", "probes") if properties or jdk > 21 else tuple(scenarios.SETUPS))


PLANTS = {
    "pinned": plant(1, (REPORT, SLOW_CALL, PINNED)),
    "pinned-carriers": plant(2, (ORDERS + ".* waited .* for a carrier", SLOW_CALL, PINNED)),
    "unmounted": plant(4, (REPORT, SLOW_CALL, r"^(?!.*pinned)"), unpinned="true"),
    "unmounted-in-monitor": plant(4, (REPORT, SLOW_CALL, r"^(?!.*pinned)"), jdk=25),
}
