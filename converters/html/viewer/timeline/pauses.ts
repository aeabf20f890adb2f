// GC pauses and other stops: bands across the whole timeline, with a solid mark to click on.

import type { Report, Stops } from "../data/model";
import { snap } from "../ui/dom";
import { themeValue } from "../ui/theme";
import type { Scale } from "./scale";

const REACH = 4;

type Pauses = Pick<Stops, "time" | "duration">;

/** The least and the greatest opacity of a band. Bands that cover much of the plot are fainter. */
export function bandOpacity({ duration }: Pauses, { from, to }: Report): [number, number] {
  const covered = duration.reduce((sum, ns) => sum + ns, 0) / (to - from);
  return [0.05, covered > 0.25 ? 0.1 : 0.26];
}

export function pausesOfJvm({ time, duration, jvm }: Stops, wanted: number): Pauses {
  const isWanted = (_: number, pause: number) => jvm[pause] === wanted;
  return { time: time.filter(isWanted), duration: duration.filter(isWanted) };
}

/** A band is at least a pixel wide. It fades where the pause is shorter, so as not to overstate. */
export function drawPauses(
  context: CanvasRenderingContext2D,
  { time, duration }: Pauses,
  colour: string,
  scale: Scale,
  [top, height]: [number, number],
  [faintest, strongest]: [number, number],
): void {
  const cover = new Float32Array(Math.ceil(scale.width));
  time.forEach((start, pause) => {
    const [from, to] = [scale.x(start), scale.x(start + duration[pause]) + 1e-6];
    for (let x = Math.max(0, Math.floor(from)); x < to && x < cover.length; x++)
      cover[x] += Math.min(to, x + 1) - Math.max(from, x);
  });
  context.fillStyle = themeValue(colour);
  cover.forEach((share, x) => {
    if (share <= 0) return;
    context.globalAlpha = faintest + (strongest - faintest) * Math.min(1, share);
    context.fillRect(snap(x), top, snap(x + 1) - snap(x), height);
  });
  context.globalAlpha = 1;
}

/** The pause under the pointer, or else the longest within reach of it. */
export function findPause({ time, duration }: Stops, scale: Scale, x: number) {
  let found: number | undefined;
  for (let pause = 0; pause < time.length; pause++) {
    const [from, to] = [scale.x(time[pause]), scale.x(time[pause] + duration[pause])];
    if (x >= from && x <= to) return pause;
    const near = x >= from - REACH && x <= to + REACH;
    if (near && (found === undefined || duration[pause] > duration[found])) found = pause;
  }
  return found;
}
