// The one tooltip, kept beside the pointer and inside the window.

import { type Child, el, fill } from "./dom";

const GAP = 14;
const tooltip = el("div", { className: "tooltip", role: "status", hidden: true });

export function showTooltip(x: number, y: number, ...content: Child[]): void {
  if (!tooltip.isConnected) document.body.append(tooltip);
  fill(tooltip, ...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.min(x + GAP, document.documentElement.clientWidth - width - GAP / 2);
  const top = y + GAP + height > innerHeight ? y - GAP - height : y + GAP;
  tooltip.style.translate = `${Math.round(Math.max(0, left))}px ${Math.round(Math.max(0, top))}px`;
}

export function hideTooltip(): void {
  tooltip.hidden = true;
}

export function tooltipRow(label: Child, value: string): HTMLElement {
  return el("div", "row", el("span", "", label), el("span", "number", value));
}
