// Threads, grouped into the pools that the timeline shows.

import type { Report } from "./model";

export interface Lane {
  /** What the address calls it. */
  id: string;
  label: string;
  threads: number[];
}

/** The pid where the report has several JVMs, and else nothing. */
export function pidLabel({ pids }: Report, jvm: number): string {
  return pids.length > 1 ? `${pids[jvm]}` : "";
}

export function threadLane(report: Report, thread: number): Lane {
  const { threads } = report;
  const name = threads.name[thread] || (thread ? `tid ${threads.tid[thread]}` : "no thread");
  const label = [pidLabel(report, threads.jvm[thread]), name].filter(Boolean).join(": ");
  return { id: `thread${thread}`, label, threads: [thread] };
}

const byNumbers = new Intl.Collator("en", { numeric: true }).compare;

/** A JVM's threads whose names differ only in numbers make a pool, unless they have no events. */
export function poolLanes(report: Report): Lane[] {
  const pools = new Map<string, number[]>();
  // All virtual threads' waits are on one made-up thread, which gets no lane.
  const tracks = report.tracks.filter(({ kind }) => kind !== "unmounted");
  for (let thread = 0; thread < report.threads.name.length; thread++) {
    if (!tracks.some((track) => track.first[thread] < track.first[thread + 1])) continue;
    const pattern = threadLane(report, thread).label.replace(/\d+/g, "0");
    const key = `${report.threads.jvm[thread]} ${pattern}`;
    const members = pools.get(key) ?? [];
    members.push(thread);
    pools.set(key, members);
  }
  return [...pools.values()].map((threads) => {
    if (threads.length === 1) return threadLane(report, threads[0]);
    const label = (thread: number) => report.threads.name[thread];
    threads.sort((a, b) => byNumbers(label(a), label(b)));
    const labels = threads.map((thread) => threadLane(report, thread).label);
    return { id: `pool${threads[0]}`, label: commonLabel(labels), threads };
  });
}

/** Keeps the numbers that all share: "http-8080-exec-*". */
function commonLabel(labels: string[]): string {
  const parts = labels.map((label) => label.split(/(\d+)/));
  return parts[0].map((part, i) => (parts.every((all) => all[i] === part) ? part : "*")).join("");
}

export function findLane(report: Report, pools: Lane[], id: string): Lane | undefined {
  const thread = Number(/^thread(\d+)$/.exec(id)?.[1]);
  if (thread < report.threads.name.length) return threadLane(report, thread);
  return pools.find((pool) => pool.id === id);
}
