// The requests that had not ended when the recording did, oldest first.

import type { Series } from "../data/model";
import { splitName } from "../data/names";
import type { Page } from "../data/page";
import { chosenRequests } from "../data/selection";
import { el, fill, setPressed } from "../ui/dom";
import { rove } from "../ui/focus";
import { formatCount } from "../ui/units";
import { requestRow } from "./requests";

const LISTED = 200;

export class OpenRequests {
  readonly element = el("div", "open-requests");

  constructor(private readonly page: Page) {}

  /** Of the chosen endpoint. */
  get count(): number {
    const { served } = this.page.report;
    return (served?.endpoints[this.page.endpoint] ?? served)?.open ?? 0;
  }

  private rows(series: Series): HTMLButtonElement[] {
    const { page } = this;
    const oldest = (chosenRequests(series, "open", page.endpoint) ?? [])
      .sort((a, b) => series.duration[b] - series.duration[a])
      .slice(0, LISTED);
    return oldest.map((request) => {
      const site = series.site?.[request];
      const method = site ? splitName(page.report.names[page.tree.name[site]])[1] : "";
      const place = el("span", "clipped quiet", method && `in ${method}`);
      return requestRow(page, series, request, series.duration[oldest[0]], place);
    });
  }

  render(): void {
    const { page } = this;
    const series = page.servedSeries;
    const rows = page.cached("open rows", [page.endpoint], () => {
      const made = series ? this.rows(series) : [];
      const rest = this.count - made.length;
      fill(
        this.element,
        ...made,
        rest > 0 && el("p", "quiet", `${formatCount(rest)} more are not listed.`),
        !this.count && el("p", "empty", "All of this endpoint's requests had ended."),
      );
      return made;
    });
    for (const row of rows)
      setPressed(row, page.series === series && row.value === page.state.requests);
    rove(this.element, ".request");
  }
}
