// What the reader must know about a selection before trusting the graph's figures.

import { CAUSE_GC, CAUSES } from "../data/causes";
import type { Finding } from "../data/model";
import type { Page } from "../data/page";
import { isFollowed, linksOf } from "../evidence";
import { formatCount, formatTime } from "../ui/units";

/** A graph that is closer than this to its finding needs no word on the difference. */
const SAME_WITHIN = 0.05;

/** Every request is counted, but only some are kept with their threads and times. */
function coverage(page: Page): string {
  const { series, requests, state, report } = page;
  const { served } = report;
  if (!served || !requests || !series || series !== page.servedSeries) return "";
  const endpoints = page.endpoint >= 0 ? [served.endpoints[page.endpoint]] : served.endpoints;
  const field = ({ "": "count", slow: "slow", open: "open" } as const)[state.requests];
  if (!field) return "";
  const all = endpoints.reduce((sum, endpoint) => sum + endpoint[field], 0);
  const kept = requests.filter((request) => field === "open" || !series.open?.[request]).length;
  if (kept >= all) return "";
  const which =
    field === "count" ? " They lean to the slow ones, so totals are not the endpoint's." : "";
  return `The graph, lanes and peers cover only the ${formatCount(kept)} of these ${formatCount(all)} requests that were kept.${which}`;
}

function difference(page: Page, { ns, cause, site, members, series }: Finding): string {
  const { key } = CAUSES[cause];
  if (key === "queue" && members)
    return "A request has no stack in a queue. The graph shows what the threads were doing while these requests waited for them, once, however many waited.";
  const shown = site ? page.ownWeights[page.tree.name[site]] : page.measure.main.total;
  if (page.view.unit !== "ns" || Math.abs(shown - ns) <= SAME_WITHIN * ns) return "";
  const figures = `The finding gives ${formatTime(ns)}, and the graph ${formatTime(shown)}.`;
  if (cause === CAUSE_GC || key === "safepoint")
    return `${figures} The finding counts all the time that lay in a stop. The graph has a thread that was already waiting under that wait.`;
  if (page.state.cause >= 0 && page.state.cause !== cause)
    return `${figures} The graph does not tell this cause from the rest of “${CAUSES[page.state.cause].label}”.`;
  if (!site) return `${figures} The graph has all the code in this selection.`;
  return series >= 0
    ? `${figures} The finding leaves out GC pauses, and fits samples to the requests' measured time.`
    : `${figures} The finding leaves out GC pauses.`;
}

export function captionOf(page: Page): string {
  const followed = page.report.findings.find((finding) => {
    const [link] = finding.kind === "cause" ? linksOf(page, finding) : [];
    return link && isFollowed(page, link);
  });
  const words = followed && followed.requests !== "open" && difference(page, followed);
  return [coverage(page), words].filter(Boolean).join(" ");
}
