// Requests as points: across at their start, and as high as they took, on a logarithmic scale.

import type { Series } from "../data/model";
import { isOfEndpoint } from "../data/selection";
import { snap } from "../ui/dom";
import { themeValue } from "../ui/theme";
import { formatRoundTime, formatTime } from "../ui/units";
import type { Scale } from "./scale";

const MARGIN = 6;
const REACH = 7;
const LABEL_HEIGHT = 12;
/** The scale leaves out what is this much faster than the median. */
const FLOOR_BELOW_MEDIAN = 4;

export class LatencyPlot {
  private readonly low: number;
  private readonly high: number;

  constructor(
    readonly series: Series,
    private readonly scale: Scale,
    private readonly height: number,
    /** Only its requests are plotted, unless it is -1. */
    private readonly endpoint: number,
  ) {
    const longest = series.duration.reduce((a, b) => Math.max(a, b), Math.max(1, this.limit));
    const shortest = series.duration.reduce((a, b) => Math.min(a, b), longest);
    this.low = Math.log10(Math.max(1, shortest, series.p50 / FLOOR_BELOW_MEDIAN));
    this.high = Math.max(this.low + 0.5, Math.log10(longest));
  }

  private y(duration: number): number {
    const share = Math.max(0, (Math.log10(duration) - this.low) / (this.high - this.low));
    return this.height - MARGIN - share * (this.height - 2 * MARGIN);
  }

  /** The duration from which requests are slow. It is 0 when none has ended. */
  private get limit(): number {
    return this.series.threshold ?? this.series.p99;
  }

  /** For the side, as text and height: the limit first, and then the ticks that leave it room. */
  labels(): [string, number][] {
    const { limit } = this;
    const y = this.y(limit);
    const clear = this.ticks().filter(([, at]) => Math.abs(at - y) >= LABEL_HEIGHT);
    const text = `${limit === this.series.p99 ? "p99" : "slow from"} ${formatTime(limit)}`;
    return [[limit ? text : "", y], ...clear];
  }

  private ticks(): [string, number][] {
    const span = this.high - this.low;
    const ticks: [string, number][] = [];
    for (let power = Math.floor(this.low); power <= this.high; power += span > 5 ? 2 : 1)
      for (const ns of (span < 1.8 ? [1, 3] : [1]).map((factor) => factor * 10 ** power))
        if (ns >= 10 ** this.low && ns <= 10 ** this.high)
          ticks.push([formatRoundTime(ns), this.y(ns)]);
    return ticks;
  }

  /** The request under the pointer. A slow one wins over a fast one that is a little nearer. */
  find(x: number, y: number): number | undefined {
    const { time, duration, slow } = this.series;
    let nearest: number | undefined;
    let least = REACH;
    for (let i = 0; i < time.length; i++) {
      const across = this.scale.x(time[i]) - x;
      if (Math.abs(across) > REACH || !isOfEndpoint(this.series, i, this.endpoint)) continue;
      const distance = Math.hypot(across, this.y(duration[i]) - y) - slow[i];
      if (distance < least) [nearest, least] = [i, distance];
    }
    return nearest;
  }

  draw(context: CanvasRenderingContext2D, selected: number[] | null): void {
    const { time, slow, open } = this.series;
    context.fillStyle = themeValue("border");
    for (const [, y] of this.ticks()) context.fillRect(0, snap(y), this.scale.width, 1);

    const visible = (request: number) =>
      time[request] <= this.scale.to && isOfEndpoint(this.series, request, this.endpoint);
    const all = [...time.keys()].filter(visible);
    const fast = all.filter((request) => !slow[request] && !open?.[request]);
    const tail = all.filter((request) => slow[request]);
    this.points(context, fast, "point", 1.3, selected ? 0.2 : 0.5);
    this.points(context, tail, "point-slow", 2.2, selected ? 0.3 : 0.9);
    const unfinished = all.filter((request) => open?.[request]);
    this.points(context, unfinished, "point-open", 3, selected ? 0.3 : 0.9);
    if (selected) this.points(context, selected, "accent", selected.length > 1 ? 2.4 : 4, 1);

    const y = snap(this.y(this.limit)) + 0.5;
    context.strokeStyle = themeValue("quiet");
    context.setLineDash([3, 3]);
    context.beginPath();
    context.moveTo(0, y);
    context.lineTo(this.scale.width, y);
    context.stroke();
  }

  /** A request that is wider than its point gets a tail as long as it took. */
  private points(
    context: CanvasRenderingContext2D,
    requests: number[],
    colour: string,
    radius: number,
    alpha: number,
  ): void {
    const { time, duration } = this.series;
    context.fillStyle = themeValue(colour);
    context.globalAlpha = alpha;
    for (const request of requests) {
      const [x, y] = [this.scale.x(time[request]), this.y(duration[request])];
      const length = duration[request] / this.scale.nsPerPixel;
      if (x + length + radius < 0) continue;
      if (length > 4 * radius) context.fillRect(x, y - 0.5, length, 1);
      if (radius < 2) {
        context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
    context.globalAlpha = 1;
  }
}
