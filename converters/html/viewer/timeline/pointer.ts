// Dragging, clicking and the wheel on the timeline.

import { selectRange, setWindow } from "../actions";
import type { Page } from "../data/page";
import { type Range, wholeRange } from "../data/state";
import type { Child } from "../ui/dom";
import { hideTooltip, showTooltip } from "../ui/tooltip";
import { formatTime } from "../ui/units";
import type { Scale } from "./scale";

const DRAG_THRESHOLD = 4;

/** Something under the pointer. */
export interface Target {
  tooltip: Child[];
  click?(): void;
}

export interface Surface {
  scale(): Scale;
  /** Where the scale's first pixel is in the window. */
  left(): number;
  targetAt(event: PointerEvent, x: number): Target | undefined;
  /** Shows a range that is still being dragged. */
  preview(range: Range | null): void;
}

export function followPointer(element: HTMLElement, page: Page, surface: Surface): void {
  let press: { x: number; target?: Target; dragging: boolean; repeated?: boolean } | undefined;
  const xOf = (event: MouseEvent) => event.clientX - surface.left();
  const onPlot = (event: Event) => event.target instanceof HTMLCanvasElement;
  const dragged = (from: number, to: number) => {
    const [a, b] = [surface.scale().time(from), surface.scale().time(to)];
    return wholeRange(Math.min(a, b), Math.max(a, b));
  };

  element.onpointerdown = (event) => {
    if (event.button !== 0 || !onPlot(event)) return;
    press = { x: xOf(event), target: surface.targetAt(event, xOf(event)), dragging: false };
    element.setPointerCapture(event.pointerId);
  };
  // Only the mouse event, which comes second, tells a double click.
  element.onmousedown = (event) => {
    if (press) press.repeated = event.detail > 1;
  };
  element.onpointermove = (event) => {
    if (press && (press.dragging || Math.abs(xOf(event) - press.x) >= DRAG_THRESHOLD)) {
      const range = dragged(press.x, xOf(event));
      press.dragging = true;
      surface.preview(range);
      showTooltip(event.clientX, event.clientY, formatTime(range[1] - range[0]));
    } else if (!press) {
      const target = onPlot(event) ? surface.targetAt(event, xOf(event)) : undefined;
      element.classList.toggle("clickable", Boolean(target?.click));
      if (target) showTooltip(event.clientX, event.clientY, ...target.tooltip);
      else hideTooltip();
    }
  };
  element.onpointerup = (event) => {
    if (!press) return;
    const { x, target, dragging, repeated } = press;
    const range = dragged(x, xOf(event));
    press = undefined;
    hideTooltip();
    if (!dragging && repeated) return;
    if (!dragging && target?.click) target.click();
    else selectRange(page, dragging && range[0] < range[1] ? range : null);
  };
  element.onpointercancel = () => {
    press = undefined;
    surface.preview(page.state.range);
  };
  element.onpointerleave = hideTooltip;

  const onWheel = (event: WheelEvent) => {
    const scale = surface.scale();
    const length = scale.to - scale.from;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) {
      const factor = 2 ** Math.max(-0.5, Math.min(0.5, event.deltaY / 100));
      const pivot = scale.time(xOf(event));
      setWindow(page, pivot - (pivot - scale.from) * factor, length * factor);
    } else if (sideways && page.state.window) {
      setWindow(page, scale.from + (event.deltaX || event.deltaY) * scale.nsPerPixel, length);
    } else {
      return;
    }
    event.preventDefault();
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}
