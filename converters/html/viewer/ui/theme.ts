// Colours live in the style sheet alone; the canvases read them from there.

export type Theme = "auto" | "light" | "dark";
type Rgb = [number, number, number];

export const systemDark = matchMedia("(prefers-color-scheme: dark)");
const values = new Map<string, string>();
const tints = new Map<string, string[]>();

export function isDark(theme: Theme): boolean {
  return theme === "auto" ? systemDark.matches : theme === "dark";
}

export function applyTheme(theme: Theme): void {
  const name = isDark(theme) ? "dark" : "light";
  if (document.documentElement.dataset.theme === name) return;
  document.documentElement.dataset.theme = name;
  values.clear();
  tints.clear();
}

export function themeValue(name: string): string {
  let value = values.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    values.set(name, value);
  }
  return value;
}

function themeRgb(name: string): Rgb {
  let hex = themeValue(name).slice(1);
  if (hex.length === 3) hex = hex.replace(/./g, "$&$&");
  const value = Number.parseInt(hex, 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

const TINT_STEPS = 50;

/** The colour `share` of the way from one of the style sheet's colours to another. */
export function blend(from: string, to: string, share: number): string {
  let steps = tints.get(from + to);
  if (!steps) {
    const [a, b] = [themeRgb(from), themeRgb(to)];
    const mix = (step: number) =>
      a.map((channel, i) => channel + ((b[i] - channel) * step) / TINT_STEPS);
    steps = Array.from(
      { length: TINT_STEPS + 1 },
      (_, step) => `rgb(${mix(step).map(Math.round)})`,
    );
    tints.set(from + to, steps);
  }
  return steps[Math.round(share * TINT_STEPS)];
}

export function font(size: number): string {
  return `${size}px ${themeValue("font")}`;
}
