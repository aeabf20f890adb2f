// What a set of threads was doing, in slices of time a few pixels wide.

import { CAUSE_CPU, CAUSES } from "../data/causes";
import { IDLE, type Report, type Track } from "../data/model";
import { findTrack } from "../data/views";
import { snap } from "../ui/dom";
import { themeValue } from "../ui/theme";
import type { Scale } from "./scale";

/** The tracks that together tell a thread's state best. */
export function stateTracks(report: Report): Track[] {
  const [cpu, wall, offcpu] = (["cpu", "wall", "offcpu"] as const).map((kind) =>
    findTrack(report, kind),
  );
  if (cpu && offcpu) return [cpu, offcpu];
  const best = wall ?? offcpu ?? cpu ?? report.tracks[0];
  return best ? [best] : [];
}

export class Bins {
  /** By cause, and at IDLE for idle time. With weights in nanoseconds, a value is a number of threads. */
  readonly layers: (Float32Array | undefined)[] = [];
  readonly peak: number = 0;
  private readonly count: number;
  private readonly binNs: number;

  constructor(
    private readonly scale: Scale,
    private readonly binWidth: number,
    tracks: Track[],
    threads: Iterable<number>,
  ) {
    this.count = Math.ceil(scale.width / binWidth);
    this.binNs = scale.nsPerPixel * binWidth;
    for (const thread of threads) for (const track of tracks) this.addThread(track, thread);
    for (let bin = 0; bin < this.count; bin++) {
      const busy = CAUSES.reduce((sum, _, cause) => sum + (this.layers[cause]?.[bin] ?? 0), 0);
      this.peak = Math.max(this.peak, busy);
    }
  }

  private addThread(track: Track, thread: number): void {
    const { first, time, duration, weight, state } = track;
    const { binNs, count } = this;
    // A CPU sample stands for the running that led up to it.
    const looksBack = track.kind === "cpu" && track.unit === "ns";
    for (let i = first[thread]; i < first[thread + 1]; i++) {
      const from = (time[i] - (looksBack ? weight[i] : 0) - this.scale.from) / binNs;
      const to = Math.max((time[i] + duration[i] - this.scale.from) / binNs, from + 1e-6);
      if (to <= 0 || from >= count) continue;
      const index = state[i] & IDLE ? IDLE : state[i];
      const layer = this.layers[index] ?? new Float32Array(count);
      this.layers[index] = layer;
      const density = weight[i] / binNs / (to - from);
      for (let bin = Math.max(0, Math.floor(from)); bin < to && bin < count; bin++)
        layer[bin] += density * (Math.min(to, bin + 1) - Math.max(from, bin));
    }
  }

  /** By layer. */
  at(x: number): number[] {
    return Array.from(this.layers, (layer) => layer?.[Math.floor(x / this.binWidth)] ?? 0);
  }

  /** Stacks the causes from the bottom up, in a box whose height stands for `full`. */
  draw(context: CanvasRenderingContext2D, top: number, height: number, full: number): void {
    const used = new Float32Array(this.count);
    this.layers.forEach((layer, index) => {
      context.fillStyle = themeValue(index === IDLE ? "idle" : CAUSES[index].key);
      context.beginPath();
      layer?.forEach((value, bin) => {
        const size = Math.min(height - used[bin], (value / full) * height);
        if (size < 0.02) return;
        used[bin] += size;
        const x = snap(bin * this.binWidth);
        context.rect(x, top + height - used[bin], snap((bin + 1) * this.binWidth) - x, size);
      });
      context.fill();
    });
  }
}

/** A slice is several sampling intervals long, or the graph would be noise. */
export function cpuBins(report: Report, scale: Scale): Bins | undefined {
  const cpu = findTrack(report, "cpu");
  if (cpu?.unit !== "ns") return undefined;
  const width = Math.max(3, Math.ceil((8 * cpu.interval) / scale.nsPerPixel));
  return new Bins(scale, Math.min(width, scale.width / 12), [cpu], report.threads.name.keys());
}

export function cpuAt(bins: Bins, x: number): number {
  return bins.at(x)[CAUSE_CPU] ?? 0;
}
