// Adds up the selected events by stack, clipping them as `convert --from --to` does.

import { CAUSE_UNMOUNTED, CAUSES } from "./causes";
import { IDLE, type Track, type Unmounts } from "./model";
import { bisect, type Selection } from "./selection";

export class Sums {
  readonly byCause = new Float64Array(CAUSES.length);
  /** By cause and then by stack, where that was asked for. */
  readonly parts?: (Float64Array | undefined)[];
  samples = 0;
  /** The weight of the idle threads that were left out. */
  hidden = 0;
  private merged?: Float64Array;

  constructor(
    private readonly stackCount: number,
    withParts = false,
  ) {
    if (withParts) this.parts = CAUSES.map(() => undefined);
    else this.merged = new Float64Array(stackCount);
  }

  add(stack: number, cause: number, weight: number): void {
    this.byCause[cause] += weight;
    (this.merged ?? this.parts?.[cause] ?? this.newPart(cause))[stack] += weight;
  }

  private newPart(cause: number): Float64Array {
    const part = new Float64Array(this.stackCount);
    this.parts?.splice(cause, 1, part);
    return part;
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
}

export function weighTrack(sums: Sums, track: Track, selection: Selection, options: WeighOptions) {
  const { first, time, duration, weight, count, state } = track;
  const stack = (options.wakers && track.wakerStack) || track.stack;
  for (let thread = 0; thread + 1 < first.length; thread++) {
    const stretches = selection.stretches(thread);
    if (!stretches.length) continue;
    const [start, end] = [stretches[0][0], stretches[stretches.length - 1][1]];
    let next = 0;
    for (let i = first[thread]; i < first[thread + 1] && time[i] < end; i++) {
      const from = time[i];
      const to = from + duration[i];
      if (to < start || (options.wakers && !stack[i])) continue;
      if (stretches[next][1] <= from)
        next = bisect(next, stretches.length, (at) => stretches[at][1] > from);
      let share = from === to && stretches[next][0] <= from ? 1 : 0;
      for (let at = next; from < to && at < stretches.length && stretches[at][0] < to; at++)
        share += (Math.min(to, stretches[at][1]) - Math.max(from, stretches[at][0])) / (to - from);
      if (share <= 0) continue;
      if (options.hideIdle && state[i] & IDLE) {
        sums.hidden += weight[i] * share;
      } else {
        sums.add(stack[i], state[i] & ~IDLE, weight[i] * share);
        if (count) sums.samples += count[i] * share;
      }
    }
  }
}

export function weighUnmounts(sums: Sums, unmounts: Unmounts, selection: Selection): void {
  const carriers = selection.lane && new Set(selection.lane.threads);
  unmounts.time.forEach((time, i) => {
    if (!unmounts.stack[i]) return;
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
