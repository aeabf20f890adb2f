// One served request as rows: the queues and threads that it was in, and what its time there was.

import { CAUSE_CPU, causeOf } from "./causes";
import type { Report, Series, Stretches, Waterfalls } from "./model";
import type { Range } from "./state";

/** `enum step_kind` of analysis/request_path.h. */
export enum Step {
  Run,
  Nearby,
  Unread,
  Queued,
  Timer,
  Unfollowed,
}

/** `enum queue_reason` of analysis/served_report.h. */
export enum Reason {
  Unexplained,
  NoWorker,
  EventLoop,
  Executor,
  Carrier,
}

/** `enum relation` of analysis/behind.h. */
export enum Relation {
  Awaited,
  HeldLock,
  HeldPool,
  UsingPool,
  Ahead,
}

/** `enum stop_kind` of analysis/pauses.h. */
export enum Stop {
  None,
  Pause,
  Stall,
  Sync,
  Operation,
}

export interface Place {
  /** The method, with its line. */
  name: string;
  /** What the library below it was doing: "for a pooled connection". May be empty. */
  words: string;
  /** These two are nodes. */
  stack: number;
  site: number;
}

export interface Part {
  ns: number;
  cause: number;
  /** The cause at `place`. In a queue, it is that of the thread that was waited for. */
  doing: number;
  place?: Place;
  subject: number;
  stop: Stop;
  /** Of a safepoint. May be empty. */
  operation: string;
  bars: Range[];
  behind: Behind[];
}

/** What another thread did during a part. At depth 2, it is behind the one before it in turn. */
export interface Behind extends Part {
  depth: number;
  relation: Relation;
  thread: number;
  /** Of the request that the thread was serving. May be empty. */
  endpoint: string;
}

export interface Row {
  kind: Step;
  reason: Reason;
  /** In place of a step: pauses or safepoints, wherever the request was. */
  isStop: boolean;
  aside: boolean;
  thread: number;
  virtualThread: number;
  /** Where the request waited for this task. */
  joinedIn?: Place;
  time: Range;
  /** A task that is aside has its time in a queue in the same row. */
  queued?: Range;
  parts: Part[];
}

function indexes(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, i) => first + i);
}

export function isQueue(kind: Step): boolean {
  return kind === Step.Unread || kind === Step.Queued;
}

function placeAt({ places: { name, words, stack, site } }: Waterfalls, i: number) {
  return i ? { name: name[i], words: words[i], stack: stack[i], site: site[i] } : undefined;
}

function partAt(all: Waterfalls, i: number): Part {
  const { parts, bars } = all;
  return {
    ns: parts.ns[i],
    cause: parts.cause[i],
    doing: parts.doing[i],
    place: placeAt(all, parts.place[i]),
    subject: parts.subject[i],
    stop: parts.stop[i],
    operation: parts.operation[i],
    bars: indexes(parts.firstBar[i], parts.barCount[i]).map((bar) => [
      bars.time[bar],
      bars.time[bar] + bars.duration[bar],
    ]),
    behind: indexes(parts.firstBehind[i], parts.behindCount[i]).map((at) => ({
      ...partAt(all, at),
      depth: parts.depth[at],
      relation: parts.relation[at],
      thread: parts.thread[at],
      endpoint: parts.endpoint[at],
    })),
  };
}

function without(bars: Range[], holes: Range[]): Range[] {
  const cut = (all: Range[], [from, to]: Range) =>
    all
      .flatMap(([start, end]): Range[] => [
        [start, Math.min(end, from)],
        [Math.max(start, to), end],
      ])
      .filter(([start, end]) => start < end);
  return holes.reduce(cut, bars);
}

/** A throttled thread's events show it as ready to run, and that time is the quota's. */
function withoutThrottled(parts: Part[]): Part[] {
  const holes = parts.find(({ cause }) => cause === causeOf("throttled"))?.bars ?? [];
  const isReady = ({ cause }: Part) => cause === CAUSE_CPU || cause === causeOf("runqueue");
  return parts.map((part) => (isReady(part) ? { ...part, bars: without(part.bars, holes) } : part));
}

function rowAt(all: Waterfalls, i: number): Row {
  const { rows } = all;
  return {
    kind: rows.kind[i],
    reason: rows.reason[i],
    isStop: rows.isStop[i] > 0,
    aside: rows.aside[i] > 0,
    thread: rows.thread[i],
    virtualThread: rows.virtualThread[i],
    joinedIn: placeAt(all, rows.joinedIn[i]),
    time: [rows.time[i], rows.time[i] + rows.duration[i]],
    parts: withoutThrottled(
      indexes(rows.firstPart[i], rows.partCount[i]).map((part) => partAt(all, part)),
    ),
  };
}

/** For a request that has no waterfall: the threads that it was on, and nothing more. */
function bareRows({ stretches: all, time }: Series, request: number): Row[] {
  if (!all) return [];
  const own = indexes(all.first[request], all.first[request + 1] - all.first[request]);
  return own.reverse().map((i) => ({
    kind: Step.Run,
    reason: Reason.Unexplained,
    isStop: false,
    aside: false,
    thread: all.thread[i],
    virtualThread: 0,
    time: [time[request] + all.offset[i], time[request] + all.offset[i] + all.duration[i]],
    parts: [],
  }));
}

function rowIndexes({ firstRow, rowCount }: Series, request: number): number[] {
  return indexes(firstRow?.[request] ?? 0, rowCount?.[request] ?? 0);
}

/** The page's times are rounded, each by itself. */
const ROUNDING = 2000;

function withAsideQueues(rows: Row[]): Row[] {
  return rows.filter((queue) => {
    const follows = ({ aside, kind, thread, time }: Row) =>
      aside &&
      kind === Step.Run &&
      thread === queue.thread &&
      Math.abs(time[0] - queue.time[1]) <= ROUNDING;
    const run = queue.aside && isQueue(queue.kind) && rows.find(follows);
    if (run) run.queued = queue.time;
    return !run;
  });
}

export function waterfallOf({ waterfalls }: Report, series: Series, request: number): Row[] {
  return waterfalls && series.rowCount?.[request]
    ? withAsideQueues(rowIndexes(series, request).map((row) => rowAt(waterfalls, row)))
    : bareRows(series, request);
}

/** Where a request spent most of its time, if that was in its own code. */
export function mainPlace(report: Report, series: Series, request: number): Place | undefined {
  const parts = waterfallOf(report, series, request).flatMap((row) =>
    row.aside || isQueue(row.kind) ? [] : row.parts,
  );
  return parts.find(({ ns }) => 2 * ns > series.duration[request])?.place;
}

/** The threads that each request waited for in its queues, for as long as it did. */
export function queueStretches({ waterfalls }: Report, series: Series): Stretches {
  const first = new Float64Array(series.time.length + 1);
  const [thread, offset, duration]: number[][] = [[], [], []];
  series.time.forEach((start, request) => {
    for (const i of rowIndexes(series, request)) {
      const rows = waterfalls?.rows;
      if (!rows || !isQueue(rows.kind[i]) || rows.aside[i]) continue;
      thread.push(rows.thread[i]);
      offset.push(rows.time[i] - start);
      duration.push(rows.duration[i]);
    }
    first[request + 1] = thread.length;
  });
  return {
    first,
    thread: Int32Array.from(thread),
    offset: Float64Array.from(offset),
    duration: Float64Array.from(duration),
  };
}
