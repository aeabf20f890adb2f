// What buttons and keys do, so that both do the same.

import { CAUSE_CPU, CAUSE_UNMOUNTED } from "./data/causes";
import type { FlameNode } from "./data/flame-node";
import type { Finding, Series } from "./data/model";
import type { Page } from "./data/page";
import { groupMarks, isOfEndpoint } from "./data/selection";
import { NO_SELECTION, type Range, wholeRange } from "./data/state";
import { isDark } from "./ui/theme";
import { US } from "./ui/units";

const SHORTEST_WINDOW = 20 * US;

/** A slow request is mostly waiting. Off-CPU data measures that, and wall samples estimate it. */
function viewForRequests(page: Page, cause?: number): string {
  const has = (id: string) => page.views.some((view) => view.id === id);
  if (cause === CAUSE_CPU && has("cpu")) return "cpu";
  if (cause === CAUSE_UNMOUNTED && has("unmounted")) return "unmounted";
  return ["offcpu", "wall"].find(has) ?? page.state.view;
}

/** A served request's waits on a virtual thread keep their causes, but are on no carrier. */
function isUnmountSite({ report, tree }: Page, site: number): boolean {
  return [...new Set(report.unmounts?.stack)].some((stack) => {
    let node = report.leaves[stack];
    while (node && node !== site) node = tree.parent[node];
    return node > 0;
  });
}

/** The first selection of requests leaves the CPU view, which shows little of them. */
function viewOnSelecting(page: Page): string {
  return page.state.view === "cpu" && !page.requests ? viewForRequests(page) : page.state.view;
}

/** Selects a group of requests or one request; or, where that is selected, everything again. */
export function toggleRequests(page: Page, choice: string, of = page.series): void {
  if (!of) return;
  if (page.state.requests === choice && of === page.series) {
    page.update({ requests: "" });
    return;
  }
  const single = !groupMarks(of, choice);
  const { endpoint } = page.state;
  const narrowed = single && {
    ...NO_SELECTION,
    ...(isOfEndpoint(of, Number(choice), endpoint) && { endpoint }),
  };
  const series = page.report.series.indexOf(of);
  page.update({ ...narrowed, series, requests: choice, view: viewOnSelecting(page), zoom: [] });
}

/** The served requests are the first series. A group of them that is selected stays so. */
export function toggleEndpoint(page: Page, index: number): void {
  const { series, state } = page;
  const requests = series?.stretches && groupMarks(series, state.requests) ? state.requests : "";
  const endpoint = state.endpoint === index ? -1 : index;
  page.update({ series: 0, endpoint, requests, view: viewOnSelecting(page), zoom: [] });
}

/** Those that have ended, of the selected endpoint. */
export function slowestRequests(page: Page, series: Series): number[] {
  const { duration, open } = series;
  const { endpoint } = page.state;
  return page.cached("slowest", [series, endpoint], () =>
    [...duration.keys()]
      .filter((request) => !open?.[request] && isOfEndpoint(series, request, endpoint))
      .sort((a, b) => duration[b] - duration[a]),
  );
}

/** Selects the next faster request, or with a `step` of -1 the next slower. */
export function stepRequest(page: Page, step: number): void {
  if (!page.series) return;
  const order = slowestRequests(page, page.series);
  const next = order[order.findIndex((request) => `${request}` === page.state.requests) + step];
  if (next !== undefined) toggleRequests(page, `${next}`);
}

export function showFinding(page: Page, finding: Finding): void {
  const site = finding.site ? page.report.names[page.tree.name[finding.site]] : "";
  const ofRequests = finding.series >= 0 && { series: finding.series, requests: finding.requests };
  const waited = finding.cause !== CAUSE_CPU && page.report.series[finding.series]?.stretches;
  const view =
    waited && isUnmountSite(page, finding.site)
      ? "unmounted"
      : viewForRequests(page, finding.cause);
  page.update({ ...NO_SELECTION, ...ofRequests, view, search: site, method: -1, zoom: [] });
}

export function zoomGraph(page: Page, node: FlameNode): void {
  page.update({ zoom: node.path().map((step) => step.name) });
}

export function toggleReverse(page: Page): void {
  page.update({ reverse: !page.state.reverse, zoom: [] });
}

export function toggleFold(page: Page, key: "foldFramework" | "foldRecursion"): void {
  page.update({ [key]: !page.state[key], zoom: [] });
}

/** A comparison opens with its table. */
export function showsTable({ state, view }: Page): boolean {
  return state.table ? state.table === "on" : Boolean(view.comparison);
}

export function toggleTable(page: Page): void {
  page.update({ table: showsTable(page) ? "off" : "on" });
}

export function toggleTheme(page: Page): void {
  page.update({ theme: isDark(page.state.theme) ? "light" : "dark" });
}

/** Moves a stretch inside the recording, keeping its length where that fits. */
function fit({ report }: Page, from: number, length: number): Range {
  const start = Math.max(report.from, Math.min(from, report.to - length));
  return wholeRange(start, Math.min(report.to, start + length));
}

export function setWindow(page: Page, from: number, length: number): void {
  const whole = length >= page.report.to - page.report.from;
  if (length >= SHORTEST_WINDOW) page.update({ window: whole ? null : fit(page, from, length) });
}

/** The selected range, or the one selected request. */
export function selectedStretch({ state, series, requests }: Page): Range | null {
  if (state.range || !series || requests?.length !== 1) return state.range;
  const time = series.time[requests[0]];
  return [time, time + series.duration[requests[0]]];
}

export function toggleTimelineZoom(page: Page): void {
  const stretch = selectedStretch(page);
  if (page.state.window || !stretch) {
    page.update({ window: null });
    return;
  }
  const length = Math.max(SHORTEST_WINDOW, stretch[1] - stretch[0]);
  setWindow(page, stretch[0] - length / 4, length * 1.5);
}

/** Moves the range by its own length. With none, selects the first tenth of what is shown. */
export function stepRange(page: Page, step: number): void {
  if (!page.timed) return;
  const { range } = page.state;
  const [from, to] = range ?? page.window;
  const moved = range ? fit(page, from + step * (to - from), to - from) : null;
  page.update({ range: moved ?? fit(page, from, (to - from) / 10) });
}

/** Takes back one thing at a time, the narrowest first. */
export function clearOne(page: Page): void {
  const { search, method, zoom, range, lane, requests, endpoint } = page.state;
  if (search || method >= 0) page.update({ search: "", method: -1 });
  else if (zoom.length) page.update({ zoom: [] });
  else if (range || lane || requests || endpoint >= 0) page.update(NO_SELECTION);
  else page.update({ window: null, trust: false });
}
