// The endpoints that the JVM served, and the requests that were still open at the end.

import { toggleEndpoint } from "../actions";
import type { Endpoint, Series, Served } from "../data/model";
import { splitName } from "../data/names";
import type { Page } from "../data/page";
import { chosenRequests } from "../data/selection";
import { button, el, setPressed } from "../ui/dom";
import { formatCount, formatShare, formatTime, plural } from "../ui/units";
import { requestRow } from "./requests";

const LISTED_OPEN = 200;
/** A lower window opens with the headings alone, so that the flame graph is still in view. */
const ROOMY_HEIGHT = 880;

function figure(text: string, exact: number): HTMLElement {
  const cell = el("td", "number", text);
  cell.dataset.exact = String(exact);
  return cell;
}

export class ServedPanel {
  readonly element: HTMLElement;
  private readonly series?: Series;
  private readonly endpoints = new Map<number, HTMLButtonElement>();
  private readonly opener = button(null, "", () => this.setFolded(!this.folded), "link");
  private folded = false;
  private open: HTMLButtonElement[] = [];

  constructor(
    private readonly page: Page,
    private readonly served: Served,
  ) {
    this.series = page.report.series.find(({ stretches }) => stretches);
    this.element = el("div", "summary served", this.endpointCard(), this.openCard());
    this.setFolded(innerHeight < ROOMY_HEIGHT);
  }

  private setFolded(folded: boolean): void {
    this.folded = folded;
    this.element.classList.toggle("folded", folded);
    this.opener.textContent = folded ? "Show the table" : "Hide";
    this.opener.ariaExpanded = String(!folded);
  }

  render(): void {
    const { state, series } = this.page;
    const shown = series === this.series;
    for (const [index, control] of this.endpoints)
      setPressed(control, shown && index === state.endpoint);
    for (const row of this.open) setPressed(row, shown && row.value === state.requests);
  }

  /** Those with most of the slow requests' time come first, as in the findings. */
  private endpointCard(): HTMLElement {
    const { endpoints, count, open } = this.served;
    const rows = [...endpoints.entries()]
      .filter(([, endpoint]) => endpoint.count || endpoint.open)
      .sort(([, a], [, b]) => b.tail - a.tail)
      .map(([index, endpoint]) => this.endpointRow(index, endpoint));
    const headings = ["Endpoint", "Requests", "p50", "p99", "Slowest", "Share of slow time"];
    const cells = [...headings, ...(open ? ["Open"] : [])].map((text) => el("th", "", text));
    const table = el(
      "table",
      "",
      el("thead", "", el("tr", "", ...cells)),
      el("tbody", "", ...rows),
    );
    const total = el("span", "quiet", plural(count, "request"));
    const bar = el("div", "bar", el("h2", "", "Endpoints"), total, this.opener);
    return el("section", "card endpoints", bar, el("div", "scroll", table));
  }

  private endpointRow(index: number, endpoint: Endpoint): HTMLElement {
    const { name, count, p50, p99, max, tail, open } = endpoint;
    const control = button(name, name, () => toggleEndpoint(this.page, index), "plain");
    control.disabled = !this.series?.label?.includes(index);
    this.endpoints.set(index, control);
    return el(
      "tr",
      "",
      el("td", "", control),
      figure(formatCount(count), count),
      ...[p50, p99, max].map((ns) => figure(count ? formatTime(ns) : "", ns)),
      figure(tail ? formatShare(tail, this.served.tail) : "", tail),
      this.served.open > 0 && figure(open ? formatCount(open) : "", open),
    );
  }

  private openCard(): HTMLElement | null {
    const { page, series, served } = this;
    if (!served.open) return null;
    if (series) {
      const oldest = (chosenRequests(series, "open") ?? [])
        .sort((a, b) => series.duration[b] - series.duration[a])
        .slice(0, LISTED_OPEN);
      this.open = oldest.map((request) => {
        const site = series.site?.[request];
        const method = site ? splitName(page.report.names[page.tree.name[site]])[1] : "";
        const place = el("span", "clipped quiet", method && `in ${method}`);
        return requestRow(page, series, request, series.duration[oldest[0]], place);
      });
    }
    const listed = this.open.length < served.open ? `, ${this.open.length} listed` : "";
    const total = el("span", "quiet", `${formatCount(served.open)} had not ended${listed}`);
    const bar = el("div", "bar", el("h2", "", "Open requests"), total);
    return el("section", "card open-requests", bar, el("div", "scroll", ...this.open));
  }
}
