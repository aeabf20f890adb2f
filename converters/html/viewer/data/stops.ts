// The kinds of stop that the timeline shows, each in a row of its own.

import type { Report, Stops } from "./model";
import { type Range, wholeRange } from "./state";

const KINDS = [
  { id: "pauses", colour: "gc", noun: "GC pause", stopsAll: true },
  { id: "stalls", colour: "gc", noun: "stall", stopsAll: false },
  { id: "safepoints", colour: "safepoint", noun: "safepoint", stopsAll: true },
  { id: "throttles", colour: "throttled", noun: "throttle", stopsAll: true },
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
