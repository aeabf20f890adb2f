// Colours live in the style sheet alone; the canvases read them from there.

export type Theme = "auto" | "light" | "dark";
export type Rgb = [number, number, number];

export const systemDark = matchMedia("(prefers-color-scheme: dark)");
const values = new Map<string, string>();

export function isDark(theme: Theme): boolean {
  return theme === "auto" ? systemDark.matches : theme === "dark";
}

export function applyTheme(theme: Theme): void {
  const name = isDark(theme) ? "dark" : "light";
  if (document.documentElement.dataset.theme === name) return;
  document.documentElement.dataset.theme = name;
  values.clear();
}

export function themeValue(name: string): string {
  let value = values.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    values.set(name, value);
  }
  return value;
}

export function themeRgb(name: string): Rgb {
  let hex = themeValue(name).slice(1);
  if (hex.length === 3) hex = hex.replace(/./g, "$&$&");
  const value = Number.parseInt(hex, 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

export function blend(from: Rgb, to: Rgb, share: number): string {
  return `rgb(${from.map((channel, i) => Math.round(channel + (to[i] - channel) * share))})`;
}

export function font(size: number): string {
  return `${size}px ${themeValue("font")}`;
}
