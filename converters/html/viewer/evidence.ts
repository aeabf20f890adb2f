// Where a finding, a peer or a part of a waterfall leads: a selection, and the graph that shows it.

import { CAUSE_CPU, CAUSE_GC, CAUSES, causeOf } from "./data/causes";
import { matchedWeight } from "./data/methods";
import type { Finding } from "./data/model";
import type { Page } from "./data/page";
import { searchNames } from "./data/search";
import { chosenRequests, findingChoice } from "./data/selection";
import { NO_SELECTION, type State, wholeRange } from "./data/state";

/** The views that may hold the evidence. Of each inner list, the first that the page has counts. */
const VIEWS = {
  cpu: [["cpu", "wall"]],
  waits: [["offcpu", "wall", "lock"], ["unmounted"]],
  time: [["offcpu", "wall", "lock"], ["unmounted"], ["cpu"]],
  allocations: [["alloc", "live"]],
  live: [["live", "alloc"]],
};

export interface Lead {
  choices: Partial<State>;
  looksAt: keyof typeof VIEWS;
  /** The graph is narrowed to the first of these that it has. -1 leaves it whole. */
  causes: number[];
}

export interface Link extends Lead {
  label: string;
  hint: string;
}

/** Graphs do not tell these causes from the broader ones. */
const BROADER: Record<string, string> = { throttled: "runqueue", safepoint: "gc" };

export function methodAt({ report, tree }: Page, node: number): string {
  return node ? report.names[tree.name[node]] : "";
}

/** Where to look for time of one cause. */
export function lookFor(cause: number): Omit<Lead, "choices"> {
  if (cause === CAUSE_CPU) return { looksAt: "cpu", causes: [-1] };
  const { key } = CAUSES[cause];
  if (key === "queue" || key === "unknown") return { looksAt: "time", causes: [-1] };
  return { looksAt: "waits", causes: [...new Set([cause, causeOf(BROADER[key] ?? key), -1])] };
}

/** The view and the cause under which most is found of what the lead selects and marks. */
function bestGraph(page: Page, { choices, looksAt, causes }: Lead): Partial<State> {
  const views = VIEWS[looksAt].flatMap((ids) =>
    ids.flatMap((id) => page.views.filter((view) => view.id === id)).slice(0, 1),
  );
  const search = searchNames(page.report.names, choices.search ?? "");
  for (const cause of causes) {
    const weights = views.map((view) => {
      if (cause >= 0 && !view.hasStates && view.id !== "unmounted") return 0;
      const { main } = page.measureAfter({ ...choices, cause, view: view.id });
      return search ? matchedWeight(page.tree, main.byStack, search.matches) : main.total;
    });
    const most = Math.max(0, ...weights);
    if (most > 0) return { view: views[weights.indexOf(most)].id, cause };
  }
  return { view: views[0]?.id ?? page.state.view, cause: causes[causes.length - 1] };
}

export function follow(page: Page, lead: Lead): void {
  page.update({ ...lead.choices, ...bestGraph(page, lead), method: -1, zoom: [] });
}

/** Scrolls as little as will show the top of the graph. */
export function showGraph(): void {
  document.querySelector("#stacks .controls")?.scrollIntoView({ block: "nearest" });
}

/** The thread, the moment and the peer or file that a finding names. */
function namedChoices({ thread, when, subject, endpoint }: Finding): Partial<State> {
  return {
    ...(thread > 0 && { lane: `thread${thread}` }),
    ...(when && { range: wholeRange(...when) }),
    ...(subject > 0 && { subject }),
    ...(endpoint >= 0 && { series: 0, endpoint }),
  };
}

/** The requests that a finding is about, if the page has any of them. */
function requestChoices(page: Page, finding: Finding): Partial<State> | undefined {
  const { series, kind, members } = finding;
  const own = members?.request.length && findingChoice(page.report.findings.indexOf(finding));
  const requests = own || (kind === "verdict" ? "gc" : finding.requests);
  const has = chosenRequests(page.report.series[series], requests)?.length;
  return has && kind !== "note" ? { series, requests } : undefined;
}

function mainLink(page: Page, finding: Finding): Link | undefined {
  const { kind, cause, site, allocates } = finding;
  const search = methodAt(page, site);
  const named = namedChoices(finding);
  const namesAny = site > 0 || Object.keys(named).length > 0;
  const requests = kind === "cause" || !namesAny ? requestChoices(page, finding) : undefined;
  if (!namesAny && (kind === "detail" || (kind !== "cause" && !requests))) return undefined;
  const choices = { ...NO_SELECTION, ...(requests ?? named), search };
  const link = { label: "Show", hint: "Select it, and mark it in the flame graph", choices };
  if (allocates) return { ...link, looksAt: finding.isLive ? "live" : "allocations", causes: [-1] };
  // A finding that is not of one cause has the first, which is CPU.
  const hasCause = kind === "cause" || cause !== CAUSE_CPU;
  return hasCause ? { ...link, ...lookFor(cause) } : { ...link, looksAt: "time", causes: [-1] };
}

/** What the requests or threads of a finding were waiting for, if that is other code. */
function behindLink(page: Page, finding: Finding, main?: Link): Link | undefined {
  const link = { label: "Behind it", causes: [-1] };
  if (finding.kind === "cause" && finding.cause === CAUSE_GC && !finding.wakerSite) {
    const top = page.report.findings.find(({ allocates, isLive }) => allocates && !isLive);
    const choices = { ...NO_SELECTION, search: methodAt(page, top?.site ?? 0) };
    return top && { ...link, hint: "What fills the heap", choices, looksAt: "allocations" };
  }
  const named = main?.choices.requests ? namedChoices(finding) : {};
  if (!finding.wakerSite && !named.lane) return undefined;
  const { lane = "", range = null } = named;
  const blamed = finding.blames >= 0 && { series: 0, endpoint: finding.blames };
  const search = methodAt(page, finding.wakerSite);
  const choices = { ...NO_SELECTION, ...(blamed || { lane, range }), search };
  return { ...link, hint: "The code that was waited for", choices, looksAt: "time" };
}

export function linksOf(page: Page, finding: Finding): Link[] {
  if (!page.views.length) return [];
  return page.cached(`links of ${page.report.findings.indexOf(finding)}`, [], () => {
    const main = mainLink(page, finding);
    return [main, behindLink(page, finding, main)].filter((link): link is Link => Boolean(link));
  });
}

/** Whether the reader's choices are still those that a link made. */
export function isFollowed({ state, view }: Page, { choices, causes, looksAt }: Lead): boolean {
  const { cause: _, ...rest } = choices;
  const same = Object.entries(rest).every(
    ([key, value]) => `${state[key as keyof State]}` === `${value}`,
  );
  return same && causes.includes(state.cause) && VIEWS[looksAt].flat().includes(view.id);
}
