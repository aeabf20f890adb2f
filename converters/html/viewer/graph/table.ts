// The sortable table of methods. A row opens to show its callers and callees.

import { neighbours, type Ranking } from "../data/methods";
import { Origin } from "../data/model";
import { shortName } from "../data/names";
import type { Page } from "../data/page";
import { button, el, fill } from "../ui/dom";
import { formatAmount, formatCount, formatShare } from "../ui/units";
import { type Column, tableColumns } from "./columns";

const PAGE_ROWS = 50;
const NEIGHBOURS = 8;
const SHORTEST_BAR = 0.05;

export class MethodTable {
  readonly element = el("div", "methods");
  private limit = PAGE_ROWS;

  constructor(private readonly page: Page) {}

  render(): void {
    const { page } = this;
    const { measure, search } = page;
    const { sort, method, foldFramework } = page.state;
    const columns = page.cached("columns", [measure], () => tableColumns(page));
    page.cached("table", [columns, search, sort, method, foldFramework, this.limit], () => {
      const sorted = columns.find(({ id }) => id === sort.replace("-", "")) ?? columns[0];
      const names = this.sortedNames(columns, sorted);
      const shown = names.slice(0, this.limit);
      if (!shown.includes(method) && columns.some(({ values }) => values[method]))
        shown.unshift(method);
      const more = () => {
        this.limit += 10 * PAGE_ROWS;
        this.render();
      };
      const rest = names.length - this.limit;
      const body = el("tbody", "", ...shown.flatMap((name) => this.rows(columns, name)));
      const focused = document.activeElement?.id;
      fill(
        this.element,
        el("table", "", this.head(columns, sorted), body),
        rest > 0 && button(`Show more (${formatCount(rest)} left)`, "", more, "link more"),
      );
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    });
  }

  /** Against wall time, every frame of a stack weighs alike, so the framework's are folded too. */
  private get applicationOnly(): boolean {
    const { view, state, search, report } = this.page;
    const wanted = view.comparison === "cpu" && state.foldFramework && !search;
    return wanted && report.origins.includes(Origin.Application);
  }

  private sortedNames(columns: Column[], sorted: Column): number[] {
    const { report, search, state } = this.page;
    const { applicationOnly } = this;
    const listed = (name: number) =>
      columns.some(({ values }) => values[name] !== 0) &&
      (!search || search.matches[name]) &&
      (!applicationOnly || report.origins[name] === Origin.Application);
    const names = [...report.names.keys()].filter(listed);
    const tieBreak = columns.find((column) => column !== sorted) ?? sorted;
    const compare = ({ values }: Column, a: number, b: number) =>
      Math.abs(values[b]) - Math.abs(values[a]);
    const direction = state.sort.startsWith("-") ? -1 : 1;
    return names.sort((a, b) => direction * (compare(sorted, a, b) || compare(tieBreak, a, b)));
  }

  private head(columns: Column[], sorted: Column): HTMLElement {
    const rising = this.page.state.sort.startsWith("-");
    const cells = columns.map((column) => {
      const sort = column === sorted && !rising ? `-${column.id}` : column.id;
      const control = button(column.label, column.hint, () => this.page.update({ sort }), "plain");
      control.id = `sort-${column.id}`;
      const cell = el("th", "number", control);
      if (column === sorted) cell.ariaSort = rising ? "ascending" : "descending";
      return cell;
    });
    const label = this.applicationOnly ? "Application method" : "Method";
    return el("thead", "", el("tr", "", ...cells, el("th", "", label)));
  }

  private nameButton(name: number, method: number): HTMLElement {
    const text = this.page.report.names[name];
    const [prefix, rest] = shortName(text);
    const open = () => {
      this.page.update({ method });
      this.element.querySelector(".open")?.scrollIntoView({ block: "nearest" });
    };
    const control = button(rest, text, open, "plain name");
    if (prefix) control.append(el("span", "quiet package", prefix.slice(0, -1)));
    return control;
  }

  private rows(columns: Column[], name: number): HTMLElement[] {
    const open = name === this.page.state.method;
    const cells = columns.map(({ values, format, full, signed }) => {
      const size = Math.abs(values[name]);
      const cell = el("td", { className: "number", title: formatShare(size, full) });
      if (signed && size >= 0.5) cell.classList.add(values[name] > 0 ? "grew" : "shrank");
      if (size >= SHORTEST_BAR * full)
        cell.style.setProperty("--share", `${Math.min(100, (100 * size) / full)}%`);
      cell.dataset.exact = String(values[name]);
      cell.append(format(values[name]));
      return cell;
    });
    const control = this.nameButton(name, open ? -1 : name);
    control.id = `method-${name}`;
    control.ariaExpanded = String(open);
    const row = el("tr", open ? "open" : "", ...cells, el("td", "", control));
    if (!open) return [row];
    const { callers, callees } = neighbours(this.page.tree, this.page.measure.main.byStack, name);
    const lists = [this.list("Callers", callers), this.list("Callees", callees)];
    return [row, el("tr", "neighbours", el("td", { colSpan: columns.length + 1 }, ...lists))];
  }

  private list(heading: string, ranking: Ranking): HTMLElement {
    const amount = (weight: number) =>
      el("span", "number", formatAmount(weight, this.page.view.unit));
    const rest = ranking.slice(NEIGHBOURS);
    const restWeight = rest.reduce((sum, [, weight]) => sum + weight, 0);
    return el(
      "section",
      heading.toLowerCase(),
      el("h3", "", ranking.length ? heading : `No ${heading.toLowerCase()}`),
      ...ranking
        .slice(0, NEIGHBOURS)
        .map(([name, weight]) => el("div", "", amount(weight), this.nameButton(name, name))),
      rest.length > 0 && el("div", "quiet", amount(restWeight), `${formatCount(rest.length)} more`),
    );
  }
}
