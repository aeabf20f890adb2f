// A table of figures, whose headings sort it and whose rows are each one control.

import { button, type Child, el, fill, setPressed } from "./dom";
import { rove } from "./focus";

export interface Column<Row> {
  /** What the address calls it. */
  id: string;
  heading: Child;
  hint?: string;
  /** What it sorts by, most first. A column without one cannot be sorted by. */
  value?(row: Row): number;
  content(row: Row): Child;
  className?: string;
}

export interface TableOptions<Row> {
  /** Makes the ids of its controls, by which the focus finds them again. */
  id: string;
  heading: string;
  key(row: Row): number;
  name(row: Row): string;
  /** How the name is shown, if not plainly. */
  label?(row: Row): Child[];
  isDisabled?(row: Row): boolean;
  onChoose(row: Row): void;
  onSort(column: string): void;
}

export class Table<Row> {
  private readonly head = el("tr");
  private readonly body = el("tbody");
  readonly element = el("table", "figures", el("thead", "", this.head), this.body);
  private controls: [Row, HTMLElement][] = [];

  constructor(private readonly options: TableOptions<Row>) {}

  /** `sort` names a column; the first of `sorts` that does decides. */
  show(rows: Row[], columns: Column<Row>[], ...sorts: string[]): void {
    const [by] = sorts.flatMap((sort) => columns.filter(({ id, value }) => id === sort && value));
    const sorted = [...rows].sort((a, b) => (by?.value?.(b) ?? 0) - (by?.value?.(a) ?? 0));
    const headings = columns.map((column) => this.heading(column, column === by));
    fill(this.head, el("th", "", this.options.heading), ...headings);
    this.controls = [];
    fill(this.body, ...sorted.map((row) => this.row(row, columns)));
  }

  press(isChosen: (row: Row) => boolean): void {
    for (const [row, control] of this.controls) setPressed(control, isChosen(row));
    rove(this.body, "button");
  }

  private heading({ id, heading, hint, value, className }: Column<Row>, sorts: boolean) {
    const control = button(heading, hint ?? "", () => this.options.onSort(id), "plain");
    control.id = `${this.options.id}-by-${id}`;
    const cell = el("th", className, value ? control : heading);
    if (sorts) cell.ariaSort = "descending";
    return cell;
  }

  private row(row: Row, columns: Column<Row>[]): HTMLElement {
    const { id, key, name, label, isDisabled, onChoose } = this.options;
    const control = button(null, name(row), () => onChoose(row), "plain");
    fill(control, ...(label?.(row) ?? [el("span", "clipped", name(row))]));
    control.id = `${id}-${key(row)}`;
    control.disabled = isDisabled?.(row) ?? false;
    this.controls.push([row, control]);
    const cells = columns.map(({ value, content, className }) => {
      const cell = el("td", className ?? "number", content(row));
      if (value) cell.dataset.exact = String(value(row));
      return cell;
    });
    const element = el("tr", "", el("td", "", control), ...cells);
    element.onclick = ({ target, detail }) => {
      if (detail === 1 && !control.contains(target as Node)) control.click();
    };
    return element;
  }
}
