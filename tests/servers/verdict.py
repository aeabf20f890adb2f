"""Where a recording's `served` differs from what the client saw and from what was planted."""

import load
import scenarios


def client_figures(scenario, outcome):
    """Probes cannot see a request until the JVM reads it, so there the client's time starts."""
    inside = scenario.waits_in_socket and not outcome.setup.sockets
    ms = [(request.answered - (request.seen if inside else request.sent)) / 1e6
          for request in outcome.requests]
    return {"count": len(ms), "open": {"count": len(outcome.unanswered)},
            **{f"{name}_ms": load.percentile(ms or [0], percent)
               for name, percent in (("p50", 50), ("p99", 99), ("max", 100))}}


def _unfollowed(scenario, outcome):
    """Only probes follow a request to another thread. Without them, "unknown" is right too."""
    return scenario.hands_over and not outcome.setup.probes


def _check_figures(scenario, outcome, served):
    client = client_figures(scenario, outcome)
    source = "socket" if outcome.setup.sockets and not scenario.multiplexed else "probe"
    if served["source"] != source:
        yield f"the source is {served['source']}, not {source}"
    for key, tolerance, floor in (("count", 0.01, 0), ("p50_ms", 0.1, 0.5), ("p99_ms", 0.1, 0.5)):
        if abs((served.get(key) or 0) - client[key]) > max(tolerance * client[key], floor):
            yield f"{key} is {served.get(key)}, and the client's {client[key]:.1f}"


def _check_open(scenario, outcome, served):
    if served["open"]["count"] != len(outcome.unanswered):
        yield f"{served['open']['count']} requests are open, not {len(outcome.unanswered)}"
    elif outcome.unanswered:
        sent = min(request.sent for request in outcome.unanswered)
        least, most = (outcome.stopping - sent) / 1e6, (outcome.stopped - sent) / 1e6
        if not 0.9 * least <= served["open"]["longest_ms"] <= 1.1 * most:
            yield f"the oldest open request is {served['open']['longest_ms']} ms, not {least:.0f}"
        stuck = served["open"].get("stuck") or [{}]
        unfollowed = _unfollowed(scenario, outcome) and stuck[0].get("cause") == "unknown"
        if "Work.transfer" not in (stuck[0].get("frame") or "") and not unfollowed:
            yield f"open requests are not stuck in Work.transfer: {stuck}"


def _check_tail(scenario, outcome, tail):
    if abs(sum(tail["ms_by_cause"].values()) - tail["total_ms"]) > 0.001 * tail["total_ms"]:
        yield "the causes do not add up to the tail"
    share = {cause: ms / tail["total_ms"] for cause, ms in tail["ms_by_cause"].items()}
    if _unfollowed(scenario, outcome):
        if share[scenario.cause] + share["unknown"] < 0.8:
            yield f"other causes than {scenario.cause} have over 20% of the tail"
        return
    if share["unknown"] >= 0.05:
        yield f"{share['unknown']:.0%} of the tail is unknown"
    if scenario.waits_in_socket and not outcome.setup.sockets:
        return
    if share[scenario.cause] < 0.8:
        yield f"{scenario.cause} has {share[scenario.cause]:.0%} of the tail"
    elif scenario.frame and scenario.frame not in (tail["culprits"][0].get("frame") or ""):
        yield f"the first culprit is {tail['culprits'][0].get('frame')}, not {scenario.frame}"


def shortcomings(scenario, outcome):
    served = outcome.report.get("served")
    visible = outcome.setup.probes if scenario.multiplexed else (
        outcome.setup.sockets or scenario.server not in scenarios.WITHOUT_PROBES)
    if not served:
        return ["the JSON has no `served`"] if visible and scenario.schedule else []
    found = list(_check_open(scenario, outcome, served)) if visible else []
    if scenario.bystander:
        if (served.get("max_ms") or 0) >= scenarios.SILENCE_SECONDS * 1000:
            found.append(f"silence was taken for a request of {served['max_ms']} ms")
    elif not visible:
        if served["count"] or served["open"]["count"]:
            found.append("there are figures for requests that cannot be told apart")
    else:
        found += _check_figures(scenario, outcome, served)
        if scenario.cause:
            tail = served.get("tail")
            found += _check_tail(scenario, outcome, tail) if tail else ["there is no tail"]
    return found
