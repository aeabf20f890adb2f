// A track with only the parts of its events that are in a selection.

import { IDLE, type Track } from "./model";
import type { Selection } from "./selection";

/** It keeps the columns that the timeline draws from. */
export function clipTrack(track: Track, selection: Selection): Track {
  const first = new Int32Array(track.first.length);
  const [time, duration, weight, state]: number[][] = [[], [], [], []];
  for (let thread = 0; thread + 1 < first.length; thread++) {
    const stretches = selection.stretches(thread);
    let next = 0;
    for (let i = track.first[thread]; i < track.first[thread + 1] && next < stretches.length; i++) {
      const [start, length] = [track.time[i], track.duration[i]];
      while (next < stretches.length && stretches[next][1] <= start) next++;
      if (track.state[i] & IDLE) continue;
      for (let at = next; at < stretches.length && stretches[at][0] <= start + length; at++) {
        const from = Math.max(start, stretches[at][0]);
        const inside = Math.min(start + length, stretches[at][1]) - from;
        time.push(from);
        duration.push(inside);
        weight.push(length ? (track.weight[i] * inside) / length : track.weight[i]);
        state.push(track.state[i]);
      }
    }
    first[thread + 1] = time.length;
  }
  return {
    ...track,
    first,
    time: Float64Array.from(time),
    duration: Float64Array.from(duration),
    weight: Float64Array.from(weight),
    state: Int32Array.from(state),
  };
}
