// Adds up the selected events by stack, clipping them as `convert --from --to` does.

import { CAUSE_UNMOUNTED, CAUSES } from "./causes";
import { IDLE, type Track, type Unmounts } from "./model";
import { bisect, type Selection } from "./selection";
import type { Range } from "./state";

export class Sums {
  readonly byCause = new Float64Array(CAUSES.length);
  /** By cause: the weights by stack that it is added to. They are all one unless `withParts`. */
  readonly targets: (Float64Array | undefined)[];
  samples = 0;
  /** The weight of the idle threads that were left out. */
  hidden = 0;
  /** The time of the selected requests in which no wall sample was taken. */
  unsampled = 0;
  private merged?: Float64Array;

  constructor(
    private readonly stackCount: number,
    private readonly withParts = false,
  ) {
    if (!withParts) this.merged = new Float64Array(stackCount);
    this.targets = CAUSES.map(() => this.merged);
  }

  target(cause: number): Float64Array {
    this.targets[cause] ??= new Float64Array(this.stackCount);
    return this.targets[cause];
  }

  add(stack: number, cause: number, weight: number): void {
    this.byCause[cause] += weight;
    this.target(cause)[stack] += weight;
  }

  get parts(): (Float64Array | undefined)[] | undefined {
    return this.withParts ? this.targets : undefined;
  }

  get total(): number {
    return this.byCause.reduce((sum, weight) => sum + weight, 0);
  }

  /** Nothing may be added once this has been read. */
  get byStack(): Float64Array {
    if (this.merged) return this.merged;
    const merged = new Float64Array(this.stackCount);
    for (const part of this.parts ?? [])
      for (let stack = 0; part && stack < part.length; stack++) merged[stack] += part[stack];
    this.merged = merged;
    return merged;
  }
}

export interface WeighOptions {
  hideIdle?: boolean;
  /** Charges each wait to the stack that ended it. */
  wakers?: boolean;
  only?: Only;
}

/** Keeps the events of one peer or file, unless it is 0, and of one cause, unless it is -1. */
export interface Only {
  subject: number;
  cause: number;
}

function isKept({ subject, state }: Track, event: number, only: Only): boolean {
  return (
    (!only.subject || subject?.[event] === only.subject) &&
    (only.cause < 0 || (state[event] & ~IDLE) === only.cause)
  );
}

/**
 * Adds the parts of the events from `start` to `stop` that lie in a stretch. Returns the first that
 * can reach a later one.
 */
function weighStretch(
  sums: Sums,
  track: Track,
  options: WeighOptions,
  start: number,
  stop: number,
  [from, to]: Range,
): number {
  const { time, duration, weight, count, state } = track;
  const { hideIdle, wakers, only } = options;
  const stack = (wakers && track.wakerStack) || track.stack;
  const { byCause, targets } = sums;
  let samples = 0;
  let hidden = 0;
  let unfinished = -1;
  let i = start;
  for (; i < stop && time[i] < to; i++) {
    const begin = time[i];
    const end = begin + duration[i];
    if (end > to && unfinished < 0) unfinished = i;
    if (begin < from && end <= from) continue;
    if (only && !isKept(track, i, only)) continue;
    const whole = begin >= from && end <= to;
    const share = whole ? 1 : (Math.min(end, to) - Math.max(begin, from)) / duration[i];
    const added = weight[i] * share;
    if (hideIdle && state[i] & IDLE) {
      hidden += added;
      continue;
    }
    const cause = state[i] & ~IDLE;
    (targets[cause] ?? sums.target(cause))[stack[i]] += added;
    byCause[cause] += added;
    if (count) samples += count[i] * share;
  }
  sums.samples += samples;
  sums.hidden += hidden;
  return unfinished < 0 ? i : unfinished;
}

/**
 * The same for wall samples, in a stretch of a request. A wall event guesses that its thread stayed
 * as it was until the next sample, and the guess that reaches in from before is of other work. So
 * only the samples taken inside count, scaled to its length as in analysis/span_split.c.
 */
function weighSamplesInside(
  sums: Sums,
  track: Track,
  { only }: WeighOptions,
  start: number,
  stop: number,
  [from, to]: Range,
): number {
  const { time, duration, state, stack, interval } = track;
  const inside: [number, number][] = [];
  let sampled = 0;
  let widest = interval;
  let i = start;
  for (; i < stop && time[i] < to; i++) {
    if (time[i] + duration[i] <= from || !duration[i] || state[i] & IDLE) continue;
    const count = interval ? Math.max(1, Math.round(duration[i] / interval)) : 1;
    const step = duration[i] / count;
    const takenBefore = (end: number) =>
      Math.max(0, Math.min(count, Math.ceil((end - time[i]) / step)));
    const ns = (takenBefore(to) - takenBefore(from)) * step;
    if (ns && (!only || isKept(track, i, only))) inside.push([i, ns]);
    sampled += ns;
    widest = Math.max(widest, step);
  }
  // The samples also speak for the stretch's two ends, but not for a gap in the sampling.
  const covered = sampled && Math.min(to - from, sampled + 2 * widest);
  for (const [event, ns] of inside) sums.add(stack[event], state[event], (ns * covered) / sampled);
  sums.unsampled += to - from - covered;
  return Math.max(start, i - 1);
}

export function weighTrack(sums: Sums, track: Track, selection: Selection, options: WeighOptions) {
  const { first } = track;
  const weigh = selection.ofRequests && track.kind === "wall" ? weighSamplesInside : weighStretch;
  for (let thread = 0; thread + 1 < first.length; thread++) {
    let next = first[thread];
    for (const stretch of selection.stretches(thread))
      next = weigh(sums, track, options, next, first[thread + 1], stretch);
  }
}

export function weighUnmounts(
  sums: Sums,
  unmounts: Unmounts,
  selection: Selection,
  subject = 0,
): void {
  const carriers = selection.lane && new Set(selection.lane.threads);
  unmounts.time.forEach((time, i) => {
    if (!unmounts.stack[i] || (subject && unmounts.subject[i] !== subject)) return;
    if (selection.unmounts?.has(i) === false || carriers?.has(unmounts.left[i]) === false) return;
    const stretches = selection.unmounts
      ? [selection.range]
      : selection.stretches(unmounts.left[i]);
    const end = time + unmounts.duration[i];
    let at = bisect(0, stretches.length, (index) => stretches[index][1] > time);
    for (; at < stretches.length && stretches[at][0] < end; at++) {
      const [from, to] = stretches[at];
      sums.add(unmounts.stack[i], CAUSE_UNMOUNTED, Math.min(to, end) - Math.max(from, time));
    }
  });
}
