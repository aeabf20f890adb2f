"""Tomcat 10 on virtual threads, with two carriers. A few reports wait for a slow backend."""

import scenarios
from planting import Plant
from plants.behind import ORDERS, REPORT, with_backends, with_burst

TWO_CARRIERS = (*scenarios.QUIET_JVM, "-Djdk.virtualThreadScheduler.parallelism=2")
SLOW_CALL = r"<rates>,? in plants\.Quotes\.fetchRates:\d+"
PINNED = r"pinned to its carrier by synchronized in plants\.Quotes\.refresh:\d+"
FOR_A_CARRIER = ORDERS + ".* waited .* for a carrier thread"
NOT_PINNED = "^(?!.*pinned)"
# Only --span auto follows a request that has left its carrier.
FOLLOWED = ("both", "probes")


def plant(reports, names, order_ms=0, setups=tuple(scenarios.SETUPS), jdk=21, **properties):
    return Plant("Quotes", with_burst("report", reports, orders=40, ms=order_ms), names=names,
                 jdk=jdk, decoy="pollNews", jvm_args=TWO_CARRIERS, setups=setups,
                 surroundings=with_backends("rates", "news", virtual="true", **properties))


PLANTS = {
    "pinned": plant(1, (REPORT, SLOW_CALL, PINNED)),
    "pinned-carriers": plant(2, (FOR_A_CARRIER, SLOW_CALL, PINNED)),
    # These orders were asleep when the carriers were pinned, and then could not resume.
    "pinned-sleepers": plant(2, (FOR_A_CARRIER, SLOW_CALL, PINNED), 60, FOLLOWED),
    "unmounted": plant(4, (REPORT, SLOW_CALL, NOT_PINNED), 0, FOLLOWED, unpinned="true"),
    "unmounted-in-monitor": plant(4, (REPORT, SLOW_CALL, NOT_PINNED), 0, FOLLOWED, jdk=25),
}
