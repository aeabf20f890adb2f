// What the lines of a waterfall are called.

import { CAUSE_CPU, CAUSES } from "../data/causes";
import { threadLane } from "../data/lanes";
import type { Report } from "../data/model";
import { shortName } from "../data/names";
import type { Page } from "../data/page";
import { type Behind, type Part, Reason, Relation, type Row, Step, Stop } from "../data/waterfall";
import { type Child, el } from "../ui/dom";

const REASONS: Record<Reason, string> = {
  [Reason.Unexplained]: "Waiting for a thread",
  [Reason.NoWorker]: "Waiting for a free worker",
  [Reason.EventLoop]: "Waiting for its event loop",
  [Reason.Executor]: "Waiting in an executor's queue",
  [Reason.Carrier]: "Waiting for a carrier",
};

/** By the key of a cause. */
const DOING: Record<string, string> = {
  cpu: "Running",
  gc: "Stopped for GC",
  lock: "Waiting for a lock",
  io: "Waiting for I/O",
  sleep: "Sleeping",
  park: "Waiting for another thread",
  runqueue: "Waiting for a CPU",
  class_init: "Waiting for a class's initializer",
  stopped: "Stopped from outside",
  queue: "Waiting for a carrier",
  safepoint: "Stopped at a safepoint",
  throttled: "Waiting for the CPU quota",
};

const STOPS: Record<Stop, string> = {
  [Stop.None]: "",
  [Stop.Pause]: "Stopped for a GC pause",
  [Stop.Stall]: "Stalled on an allocation",
  [Stop.Sync]: "Waiting for all threads to reach a safepoint",
  [Stop.Operation]: "Stopped at a safepoint",
};

const RELATIONS: Record<Relation, string> = {
  [Relation.Awaited]: "behind it was",
  [Relation.HeldLock]: "lock held by",
  [Relation.HeldPool]: "pool held by",
  [Relation.UsingPool]: "pool in use by",
  [Relation.Ahead]: "ahead of it was",
};

/** Where the request was. */
export function whereOf(
  { report, pools }: Page,
  { kind, thread, virtualThread, isStop }: Row,
): string {
  if (isStop) return "Whole JVM";
  if (kind === Step.Unread) return "Not yet read";
  if (kind === Step.Timer) return "Timer";
  if (kind === Step.Unfollowed || (!thread && kind !== Step.Queued)) return "Not followed";
  if (kind !== Step.Queued)
    return virtualThread ? `Virtual thread ${virtualThread}` : threadLane(report, thread).label;
  const pool = pools.find(({ threads }) => threads.includes(thread));
  return thread ? `Queue of ${(pool ?? threadLane(report, thread)).label}` : "Queue";
}

export function queueWords({ reason, aside }: Row): string {
  return aside ? "Queued" : REASONS[reason];
}

export function causeWords({ splitsFromWall }: Report, cause: number): string {
  const { key, label } = CAUSES[cause];
  return key === "cpu" && splitsFromWall ? "Running, or waiting for a CPU" : (DOING[key] ?? label);
}

function stopWords({ stop, operation }: Part): string {
  return `${STOPS[stop]}${operation && `: ${operation}`}`;
}

function libraryWords({ doing, place }: Part): string {
  const { key } = CAUSES[doing];
  if (!place?.words || !["cpu", "io", "park", "lock"].includes(key)) return "";
  return `${key === "cpu" ? "Running," : "Waiting"} ${place.words}`;
}

/** A stack says so with a mark: see profile/rules/pinning.h. */
function pinning({ report, tree }: Page, stack: number): string {
  for (let node = stack; node; node = tree.parent[node]) {
    const mark = /^\[(pinned by [^\]]*)\]/.exec(report.names[tree.name[node]]);
    if (mark) return `, ${mark[1]}`;
  }
  return "";
}

/** "Waiting for a database query 10.0.0.5:5432 in Reports.monthly:88" */
export function doingWords(page: Page, part: Part, isRest = false): Child[] {
  const { report } = page;
  const { doing, place, subject } = part;
  return [
    stopWords(part) || libraryWords(part) || causeWords(report, doing),
    subject > 0 && " ",
    subject > 0 && el("span", "subject", report.subjects.name[subject]),
    (place || isRest) && el("span", "quiet", place ? " in " : " elsewhere"),
    place && el("span", "method", shortName(place.name)[1]),
    doing !== CAUSE_CPU && pinning(page, place?.stack ?? 0),
  ];
}

export function behindWords(page: Page, behind: Behind): Child[] {
  const who = behind.endpoint || threadLane(page.report, behind.thread).label;
  return [
    el("span", "quiet", `${RELATIONS[behind.relation]} `),
    el("strong", "", who),
    ": ",
    ...doingWords(page, behind),
  ];
}

/** For a queue of which only the thread that took the request is known. */
export function aheadWords(page: Page, part: Part): Child[] {
  return [el("span", "quiet", "ahead of it on that thread: "), ...doingWords(page, part)];
}
