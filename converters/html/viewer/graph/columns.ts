// The columns of the table of methods, for each kind of view.

import { methodWeights } from "../data/methods";
import type { Page } from "../data/page";
import { formatAmount, formatChange } from "../ui/units";
import { beforeAndAfter } from "./describe";

export interface Column {
  id: string;
  label: string;
  hint: string;
  /** By name. */
  values: Float64Array;
  format(value: number): string;
  /** The value that fills the bar behind a cell. */
  full: number;
  /** Sorted by size, whatever the sign, and coloured by sign. */
  signed?: boolean;
}

function minus(a: Float64Array, b: Float64Array): Float64Array {
  return a.map((value, name) => value - b[name]);
}

/** The first is the one that the table is sorted by until the reader chooses. */
export function tableColumns(page: Page): Column[] {
  const { unit, comparison } = page.view;
  const { main, other } = page.measure;
  const weigh = (byStack: Float64Array) =>
    methodWeights(page.tree, page.report.names.length, byStack);
  const column = (id: string, label: string, hint: string, values: Float64Array): Column => {
    const format = (value: number) => formatAmount(value, unit);
    return { id, label, hint, values, format, full: main.total };
  };
  const own = weigh(main.byStack);
  if (!other)
    return [
      column("self", "Self", "In the method itself", own.self),
      column("total", "Total", "With all that it calls", own.total),
    ];
  const against = weigh(other.byStack);
  if (comparison === "cpu") {
    const waiting = minus(own.total, against.total).map((ns) => Math.max(0, ns));
    return [
      column("wall", "Wall", "Wall time, with all that it calls", own.total),
      column("cpu", "CPU", "CPU time, with all that it calls", against.total),
      column("waiting", "Waiting", "Wall time less CPU time", waiting),
    ];
  }
  const [before, after] = beforeAndAfter(page, own, against);
  const change = (id: "self" | "total", label: string, hint: string): Column => ({
    ...column(id, label, hint, minus(after[id], before[id])),
    format: (value) => formatChange(value, unit),
    signed: true,
  });
  return [
    change("self", "Δ self", "The change in the method itself"),
    change("total", "Δ total", "The change with all that it calls"),
    column("before", "Before", "The total before, scaled to compare", before.total),
    column("after", "After", "The total after", after.total),
  ];
}
