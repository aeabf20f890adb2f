// What buttons and keys do, so that both do the same.

import type { FlameNode } from "./data/flame-node";
import type { Series } from "./data/model";
import type { Page } from "./data/page";
import { groupMarks, isOfEndpoint } from "./data/selection";
import { NO_SELECTION, type Range, wholeRange } from "./data/state";
import { longestStops } from "./data/stops";
import { viewForCause } from "./data/views";
import { isDark } from "./ui/theme";
import { US } from "./ui/units";

const SHORTEST_WINDOW = 20 * US;

/** The first selection of requests leaves the CPU view, which shows little of them. */
function viewOnSelecting(page: Page): string {
  const { view } = page.state;
  return view === "cpu" && !page.requests ? (viewForCause(page.views) ?? view) : view;
}

function overlaps({ time, duration }: Series, request: number, range: Range | null): boolean {
  return !range || (time[request] < range[1] && time[request] + duration[request] > range[0]);
}

/** A range or a lane narrows a group of requests, and takes the place of a single one. */
function withoutSingleRequest(page: Page) {
  return page.request !== undefined && { requests: "" };
}

export function selectRange(page: Page, range: Range | null): void {
  page.update({ ...(range && withoutSingleRequest(page)), range });
}

export function toggleLane(page: Page, id: string): void {
  page.update(id === page.state.lane ? { lane: "" } : { ...withoutSingleRequest(page), lane: id });
}

export function selectStop(page: Page, range: Range): void {
  page.update({ ...NO_SELECTION, range });
}

/** Selects the next shorter pause or other stop, or with a `step` of -1 the next longer. */
export function stepStop(page: Page, step: number): void {
  const order = page.cached("longest stops", [], () => longestStops(page.report));
  const [from, to] = page.state.range ?? [];
  const next = order[order.findIndex((stop) => stop[0] === from && stop[1] === to) + step];
  if (next) selectStop(page, next);
}

/** Selects a group of requests or one request; or, where that is selected, everything again. */
export function toggleRequests(page: Page, choice: string, of = page.series): void {
  if (!of) return;
  if (page.state.requests === choice && of === page.series) {
    page.update({ requests: "" });
    return;
  }
  const single = !groupMarks(of, choice);
  const { endpoint, range } = page.state;
  const narrowed = single && {
    ...NO_SELECTION,
    ...(isOfEndpoint(of, Number(choice), endpoint) && { endpoint }),
    ...(overlaps(of, Number(choice), range) && { range }),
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

/** Those that have ended, of the selected endpoint, finding and range. */
export function slowestRequests(page: Page, series: Series): number[] {
  const { duration, open } = series;
  const { endpoint, range } = page.state;
  const all = page.cached("slowest", [series, endpoint], () =>
    [...duration.keys()]
      .filter((request) => !open?.[request] && isOfEndpoint(series, request, endpoint))
      .sort((a, b) => duration[b] - duration[a]),
  );
  const { requests: choice } = page.state;
  const own = page.findingOf(choice)?.requests === "slow" ? series.groups?.get(choice) : undefined;
  return page.cached("slowest in range", [all, own, range?.[0], range?.[1]], () =>
    all.filter((request) => overlaps(series, request, range) && (!own || own[request] > 0)),
  );
}

/** Selects the next faster request, or with a `step` of -1 the next slower. */
export function stepRequest(page: Page, step: number): void {
  if (!page.series) return;
  const order = slowestRequests(page, page.series);
  const next = order[order.findIndex((request) => `${request}` === page.state.requests) + step];
  if (next !== undefined) toggleRequests(page, `${next}`);
}

export function zoomGraph(page: Page, node: FlameNode): void {
  page.update({ zoom: node.path().map((step) => step.name) });
}

export function toggleReverse(page: Page): void {
  page.update({ reverse: !page.state.reverse, zoom: [] });
}

export function toggleFold(page: Page, key: "foldFramework" | "foldRecursion"): void {
  page.update({ [key]: !page.state[key], ...(key === "foldRecursion" && { zoom: [] }) });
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

/** The time of the one selected request. */
export function requestStretch({ series, request }: Page): Range | null {
  if (!series || request === undefined) return null;
  return [series.time[request], series.time[request] + series.duration[request]];
}

export function selectedStretch(page: Page): Range | null {
  return requestStretch(page) ?? page.state.range;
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
  selectRange(page, moved ?? fit(page, from, (to - from) / 10));
}

/** Takes back one thing at a time, the narrowest first. What is out of sight takes no turn. */
export function clearOne(page: Page): void {
  const { search, method, range, lane, requests, endpoint } = page.state;
  const hidden = { method: -1, zoom: [] };
  if (search || (method >= 0 && showsTable(page))) page.update({ search: "", method: -1 });
  else if (page.top !== page.root) page.update(hidden);
  else if (range && page.request !== undefined) page.update({ ...hidden, requests: "" });
  else if (range || lane || requests || endpoint >= 0 || page.only)
    page.update({ ...hidden, ...NO_SELECTION });
  else page.update({ ...hidden, window: null, trust: false });
}
