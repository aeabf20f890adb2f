// Numbers as people read them.

import type { Unit } from "../data/model";

export const US = 1e3;
export const MS = 1e6;
export const SECOND = 1e9;

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function formatCount(count: number): string {
  return grouped.format(count);
}

function threeDigits(value: number): string {
  return value >= 99.95 ? formatCount(value) : value.toFixed(value >= 9.995 ? 1 : 2);
}

export function formatTime(ns: number): string {
  if (ns === 0) return "0";
  if (ns >= 999.5 * MS) return `${threeDigits(ns / SECOND)} s`;
  if (ns >= 999.5 * US) return `${threeDigits(ns / MS)} ms`;
  return ns >= 999.5 ? `${threeDigits(ns / US)} µs` : `${Math.round(ns)} ns`;
}

/** A time without the zeros that a round number does not need: "10 ms". */
export function formatRoundTime(ns: number): string {
  return formatTime(ns).replace(/\.?0+ /, (zeros, at, text: string) =>
    text.slice(0, at + 1).includes(".") ? " " : zeros,
  );
}

/** A moment of the recording, with enough decimals to tell apart moments `step` apart. */
export function formatMoment(ns: number, step = MS): string {
  const decimals = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step / SECOND) - 1e-9)));
  return `${(ns / SECOND).toFixed(decimals)} s`;
}

function formatBytes(bytes: number): string {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  if (power === 0) return `${Math.round(bytes)} B`;
  return `${threeDigits(bytes / 1024 ** power)} ${units[power - 1]}`;
}

export function formatAmount(amount: number, unit: Unit): string {
  if (unit === "ns") return formatTime(amount);
  return unit === "bytes" ? formatBytes(amount) : formatCount(amount);
}

export function formatChange(change: number, unit: Unit): string {
  const size = formatAmount(Math.abs(change), unit);
  return Math.abs(change) < 0.5 ? "0" : `${change < 0 ? "−" : "+"}${size}`;
}

export function formatShare(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${percent.toFixed(percent === 0 || percent >= 99.95 ? 0 : 1)}%`;
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
