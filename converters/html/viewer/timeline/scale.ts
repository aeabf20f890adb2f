// Between time and the timeline's pixels, and the axis that shows it.

import type { Range } from "../data/state";
import { snap } from "../ui/dom";
import { font, themeValue } from "../ui/theme";
import { formatMoment } from "../ui/units";

const TICK_SPACING = 90;

export class Scale {
  readonly from: number;
  readonly to: number;
  readonly nsPerPixel: number;

  constructor(
    window: Range,
    readonly width: number,
  ) {
    [this.from, this.to] = window;
    this.nsPerPixel = (this.to - this.from) / width;
  }

  x(time: number): number {
    return (time - this.from) / this.nsPerPixel;
  }

  time(x: number): number {
    return this.from + Math.max(0, Math.min(this.width, x)) * this.nsPerPixel;
  }
}

export function drawAxis(context: CanvasRenderingContext2D, scale: Scale, height: number): void {
  const least = TICK_SPACING * scale.nsPerPixel;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  context.font = font(11);
  for (let tick = Math.ceil(scale.from / step); tick * step < scale.to; tick++) {
    const x = snap(scale.x(tick * step));
    const label = formatMoment(tick * step, step);
    context.fillStyle = themeValue("border-strong");
    context.fillRect(x, 3, 1, height - 3);
    context.fillStyle = themeValue("quiet");
    if (x + 4 + context.measureText(label).width < scale.width)
      context.fillText(label, x + 4, height / 2);
  }
}
