// Which stretches of which threads the reader has selected.

import type { Lane } from "./lanes";
import type { Report, Series, Stretches } from "./model";
import type { Range } from "./state";

/** A large page rounds times to microseconds, and the end of a stretch is the sum of three. */
const ROUNDING = 2000;

/** As in `convert`, a range that reaches an end of the recording takes what lies just past it. */
export function clippingRange(report: Report, range: Range | null): Range {
  if (!range || report.to <= report.from) return [-Infinity, Infinity];
  return [
    range[0] > report.from ? range[0] : -Infinity,
    range[1] < report.to ? range[1] : Infinity,
  ];
}

export interface Selection {
  range: Range;
  /** By thread: half-open stretches that do not overlap, in order. */
  stretches(thread: number): readonly Range[];
  /** Whether the stretches are those in which their threads worked on the selected requests. */
  ofRequests: boolean;
  /** With timed requests selected: the unmounts that were theirs. */
  unmounts?: Set<number>;
  lane?: Lane;
}

/** The first index below `end` for which `test`, false and then true along the way, holds. */
export function bisect(start: number, end: number, test: (index: number) => boolean): number {
  let low = start;
  for (let high = end; low < high; ) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** What the address calls the requests of a finding. */
export function findingChoice(index: number): string {
  return `finding${index}`;
}

/** Called once. The served requests are the first series. */
export function groupByFinding({ series: [served], findings }: Report): void {
  findings.forEach(({ members }, index) => {
    if (!members) return;
    const marks = new Float64Array(served.time.length);
    for (const [i, request] of members.request.entries()) marks[request] = members.ns[i];
    served.groups ??= new Map();
    served.groups.set(findingChoice(index), marks);
  });
}

/** The column that marks a group of requests; undefined when `choice` names no group. */
export function groupMarks(series: Series, choice: string): ArrayLike<number> | undefined {
  if (choice === "open") return series.open ?? [];
  return choice === "slow"
    ? series.slow
    : choice === "gc"
      ? series.paused
      : series.groups?.get(choice);
}

export function isOfEndpoint(series: Series, request: number, endpoint: number): boolean {
  return endpoint < 0 || !series.stretches || series.label?.[request] === endpoint;
}

/** The indexes of the requests that `choice` and `endpoint` name, or null when they name none. */
export function chosenRequests(
  series: Series | undefined,
  choice: string,
  endpoint = -1,
): number[] | null {
  if (!series || (!choice && (endpoint < 0 || !series.stretches))) return null;
  const marks = groupMarks(series, choice);
  if (choice && !marks) return series.time[Number(choice)] === undefined ? null : [Number(choice)];
  const chosen: number[] = [];
  for (let request = 0; request < series.time.length; request++)
    if ((!marks || marks[request] > 0) && isOfEndpoint(series, request, endpoint))
      chosen.push(request);
  return chosen;
}

/** A load generator does not know which thread served it. */
export function knowsThreads(series: Series | undefined): boolean {
  return Boolean(series?.thread || series?.stretches);
}

function merge(stretches: Range[], [from, to]: Range): Range[] {
  const merged: [number, number][] = [];
  for (const stretch of stretches.sort((a, b) => a[0] - b[0])) {
    const start = Math.max(from, stretch[0]);
    const end = Math.min(to, stretch[1]);
    const last = merged[merged.length - 1];
    if (start >= end) continue;
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** A request on a virtual thread is followed across its carriers, and leaves them their own work. */
function followRequests({ unmounts, threads }: Report, series: Series, requests: number[]) {
  const byThread = new Map<number, Range[]>();
  const own = new Set<number>();
  const add = (thread: number, from: number, to: number) => {
    if (!byThread.get(thread)?.push([from, to])) byThread.set(thread, [[from, to]]);
  };
  for (const request of requests) {
    let from = series.time[request];
    const to = from + series.duration[request];
    const virtual = series.virtualThread?.[request];
    if (virtual && unmounts) {
      const { virtualThread: owner, time, duration, left } = unmounts;
      const isLater = (i: number) => (owner[i] === virtual ? time[i] >= from : owner[i] > virtual);
      for (let i = bisect(0, owner.length, isLater); owner[i] === virtual && time[i] < to; i++) {
        // Each JVM numbers its virtual threads for itself.
        if (threads.jvm[left[i]] !== threads.jvm[series.thread?.[request] ?? 0]) continue;
        add(left[i], from, time[i]);
        own.add(i);
        from = time[i] + duration[i];
      }
    }
    add(series.thread?.[request] ?? 0, from, to);
  }
  return { byThread, own };
}

/** A served request's stretches are given. An unmount is its own if one of them ends there. */
function followServed({ unmounts }: Report, series: Series, all: Stretches, requests: number[]) {
  const byThread = new Map<number, Range[]>();
  for (const request of requests)
    for (let i = all.first[request]; i < all.first[request + 1]; i++) {
      const from = series.time[request] + all.offset[i];
      const stretch: Range = [from, from + all.duration[i]];
      if (!byThread.get(all.thread[i])?.push(stretch)) byThread.set(all.thread[i], [stretch]);
    }
  const own = new Set<number>();
  if (unmounts) for (const stretches of byThread.values()) stretches.sort((a, b) => a[1] - b[1]);
  unmounts?.time.forEach((time, i) => {
    const on = byThread.get(unmounts.left[i]) ?? [];
    const stretch = on[bisect(0, on.length, (at) => on[at][1] >= time - ROUNDING)];
    if (stretch && stretch[1] <= time + ROUNDING) own.add(i);
  });
  return { byThread, own };
}

export function select(
  report: Report,
  range: Range,
  lane: Lane | undefined,
  series: Series | undefined,
  requests: number[] | null,
): Selection {
  const inLane = lane && new Set(lane.threads);
  let ofThread = (_: number): readonly Range[] => [range];
  let unmounts: Set<number> | undefined;
  if (series && requests) {
    const { byThread, own } = series.stretches
      ? followServed(report, series, series.stretches, requests)
      : followRequests(report, series, requests);
    for (const [thread, stretches] of byThread) byThread.set(thread, merge(stretches, range));
    // A load generator's requests cover all threads.
    ofThread = (thread) => byThread.get(knowsThreads(series) ? thread : 0) ?? [];
    if (knowsThreads(series)) unmounts = own;
  }
  const stretches = (thread: number) => (!inLane || inLane.has(thread) ? ofThread(thread) : []);
  return { range, stretches, ofRequests: Boolean(unmounts), unmounts, lane };
}
