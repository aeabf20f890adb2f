// The kinds of stop that the timeline shows, each in a row of its own.

import type { Report, Stops } from "./model";
import { type Range, wholeRange } from "./state";

/** A stall holds up only the threads that allocate, so it gets no band behind the lanes. */
const KINDS = [
  { id: "pauses", colour: "gc", label: "GC pauses", stopsAll: true },
  { id: "stalls", colour: "gc", label: "Allocation stalls", stopsAll: false },
  { id: "safepoints", colour: "safepoint", label: "Safepoints", stopsAll: true },
  { id: "throttles", colour: "throttled", label: "Throttled", stopsAll: true },
] as const;

export type StopRow = (typeof KINDS)[number] & { stops: Stops };

/** Those that occur. */
export function stopRows(report: Report): StopRow[] {
  return KINDS.flatMap((kind) => {
    const stops = report[kind.id];
    return stops?.time.length ? [{ ...kind, stops }] : [];
  });
}

export function stopRange({ time, duration }: Stops, stop: number): Range {
  return wholeRange(time[stop], time[stop] + duration[stop]);
}

/** Of every kind. */
export function longestStops(report: Report): Range[] {
  return stopRows(report)
    .flatMap(({ stops }) => Array.from(stops.time, (_, stop) => stopRange(stops, stop)))
    .sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
}
