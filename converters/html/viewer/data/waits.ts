// The waits of a selection, added up for each peer and file, and for the run queue.

import { causeOf } from "./causes";
import { IDLE, type Report, type Track, type Unmounts } from "./model";
import type { Selection } from "./selection";
import type { Range } from "./state";
import { findTrack } from "./views";

/** As in common/histogram.h: 64 buckets to each power of two, whose middles are within 0.8%. */
const STEPS = 64;
const BUCKETS = 45 * STEPS;
/** Where each bar of a histogram begins, as in analysis/wait_table.c: 0, 10 µs, 30 µs … 10 s. */
export const BAR_FLOORS = Array.from({ length: 14 }, (_, bar) =>
  bar ? (bar % 2 ? 1e4 : 3e3) * 10 ** Math.floor(bar / 2) : 0,
);

const float = new DataView(new ArrayBuffer(8));

/** A double begins with its power of two, plus 1023, and the next six bits are the step in it. */
function bucketOf(duration: number): number {
  float.setFloat64(0, duration);
  return Math.max(0, Math.min(BUCKETS - 1, (float.getUint32(0) >>> 14) - 1023 * STEPS));
}

export class Waits {
  /** Inside the selection. The other figures are of the whole waits that reach into it. */
  time = 0;
  count = 0;
  max = 0;
  /** Whether some were kept by chance, so that counts and percentiles are estimates. */
  isSampled = false;
  readonly bars = new Float64Array(BAR_FLOORS.length);
  private readonly buckets = new Float64Array(BUCKETS);

  /** `subject` is 0 for the run queue. */
  constructor(readonly subject: number) {}

  /** A wait that was sampled stands for several. */
  add(duration: number, count: number): void {
    this.count += count;
    this.max = Math.max(this.max, duration);
    this.isSampled ||= count > 1.001;
    this.buckets[bucketOf(duration)] += count;
    let bar = BAR_FLOORS.length - 1;
    while (BAR_FLOORS[bar] > duration) bar--;
    this.bars[bar] += count;
  }

  percentile(share: number): number {
    const { buckets } = this;
    const rank = share * this.count - 1e-6;
    let bucket = 0;
    for (let below = buckets[0]; below < rank && bucket < BUCKETS - 1; ) below += buckets[++bucket];
    const middle = 2 ** Math.floor(bucket / STEPS) * (1 + ((bucket % STEPS) + 0.5) / STEPS);
    return Math.min(this.max, middle);
  }
}

/** Off-CPU data measures waits, and wall samples estimate them. A virtual thread's are apart. */
export function waitTracks(report: Report): Track[] {
  const tracks = [
    findTrack(report, "offcpu") ?? findTrack(report, "wall"),
    findTrack(report, "unmounted"),
  ];
  return tracks.filter((track): track is Track => Boolean(track));
}

function addThread(all: Waits[], track: Track, thread: number, selection: Selection): void {
  const { first, time, duration, weight, state, subject } = track;
  const runQueue = track.kind === "offcpu" ? causeOf("runqueue") : -1;
  const stretches = selection.stretches(thread);
  let next = 0;
  for (let i = first[thread]; i < first[thread + 1] && next < stretches.length; i++) {
    const row = state[i] === runQueue ? 0 : subject?.[i] || -1;
    const isIdle = state[i] & IDLE && !selection.ofRequests;
    if (row < 0 || isIdle || !duration[i]) continue;
    const end = time[i] + duration[i];
    while (next < stretches.length && stretches[next][1] <= time[i]) next++;
    let inside = 0;
    for (let at = next; at < stretches.length && stretches[at][0] < end; at++)
      inside += Math.min(end, stretches[at][1]) - Math.max(time[i], stretches[at][0]);
    if (inside <= 0) continue;
    all[row] ??= new Waits(row);
    all[row].time += (inside * weight[i]) / duration[i];
    all[row].add(duration[i], weight[i] / duration[i]);
  }
}

/** The samples of virtual threads do not say whose they are, but a request's unmounts do. */
function addUnmounts(all: Waits[], unmounts: Unmounts, own: Set<number>, [from, to]: Range): void {
  for (const i of own) {
    const [row, time] = [unmounts.subject[i], unmounts.time[i]];
    const duration = unmounts.duration[i] - unmounts.queued[i];
    const inside = Math.min(to, time + duration) - Math.max(from, time);
    if (!row || inside <= 0) continue;
    all[row] ??= new Waits(row);
    all[row].time += inside;
    all[row].add(duration, 1);
  }
}

export function sumWaits(report: Report, selection: Selection): Waits[] {
  const all: Waits[] = [];
  for (const track of waitTracks(report))
    if (track.subject || track.kind === "offcpu")
      for (let thread = 0; thread + 1 < track.first.length; thread++)
        addThread(all, track, thread, selection);
  if (report.unmounts && selection.unmounts)
    addUnmounts(all, report.unmounts, selection.unmounts, selection.range);
  return all.filter(Boolean);
}
