// The row below the findings: the endpoints, and beside them peers and files, or open requests.

import type { Page } from "../data/page";
import { waitTracks } from "../data/waits";
import { button, el, fill } from "../ui/dom";
import { formatCount, plural } from "../ui/units";
import { EndpointTable } from "./endpoints";
import { OpenRequests } from "./open-requests";
import { WaitTable } from "./waits";

/** A lower window opens with the headings alone, so that the flame graph is still in view. */
const ROOMY_HEIGHT = 780;

function tab(label: string, choose: () => void) {
  const count = el("span", "count");
  const control = button(`${label} `, "", choose, "tab");
  control.role = "tab";
  control.append(count);
  return { control, count };
}

export class Tables {
  readonly element = el("div", "summary tables");
  private readonly endpoints?: EndpointTable;
  private readonly waits?: WaitTable;
  private readonly open?: OpenRequests;
  private readonly waitTab = tab("Peers and files", () => this.page.update({ side: "waits" }));
  private readonly openTab = tab("Open requests", () => this.page.update({ side: "open" }));
  private readonly scope = el("span", "quiet clipped");
  private readonly opener = button(null, "", () => this.fold(), "link");

  constructor(private readonly page: Page) {
    const { served } = page.report;
    if (served) this.endpoints = new EndpointTable(page, served);
    if (served?.open) this.open = new OpenRequests(page);
    const hasRunQueue = waitTracks(page.report)[0]?.kind === "offcpu";
    if (page.report.subjects.name.length > 1 || (served && hasRunQueue))
      this.waits = new WaitTable(page);
    fill(this.element, this.endpointCard(), this.sideCard());
    // The height is fixed, so that the timeline does not move when a selection has fewer rows.
    const waitRows = this.waits ? page.report.subjects.name.length + 1 : 0;
    const rows = Math.max(served?.endpoints.length ?? 0, served?.open ?? 0, waitRows);
    this.element.style.setProperty("--rows", `${rows}`);
    this.element.hidden = !this.element.hasChildNodes();
    this.element.lastElementChild?.querySelector(".bar")?.append(this.opener);
  }

  private endpointCard(): HTMLElement | undefined {
    const { served } = this.page.report;
    if (!served || !this.endpoints) return undefined;
    const total = el("span", "quiet", plural(served.count, "request"));
    const bar = el("div", "bar", el("h2", "", "Endpoints"), total);
    return el("section", "card endpoints", bar, el("div", "scroll", this.endpoints.element));
  }

  private sideCard(): HTMLElement | undefined {
    const { waits, open } = this;
    if (!waits && !open) return undefined;
    const tabs = el(
      "div",
      { className: "tabs", role: "tablist" },
      waits && this.waitTab.control,
      open && this.openTab.control,
    );
    const body = el("div", "scroll", waits?.element, open?.element);
    return el("section", "card waits", el("div", "bar", tabs, this.scope), body);
  }

  private get isFolded(): boolean {
    const { tables, side } = this.page.state;
    return tables ? tables === "off" : innerHeight < ROOMY_HEIGHT && !side;
  }

  private fold(): void {
    this.page.update({ tables: this.isFolded ? "on" : "off" });
  }

  /** Open requests come first only if some of them seem stuck. */
  private get showsOpen(): boolean {
    const { state, report } = this.page;
    if (!this.open || !this.waits) return Boolean(this.open);
    if (state.side) return state.side === "open";
    return report.findings.some(({ requests, members }) => requests === "open" && members);
  }

  private describeScope(): string {
    const { state, requests, lane } = this.page;
    const selected = requests || lane || state.range ? "In the selection" : "";
    const sampled = this.waits?.interval ? "Estimated from wall samples" : "";
    return [selected, sampled].filter(Boolean).join(" · ");
  }

  render(): void {
    const { waits, open, showsOpen, isFolded } = this;
    this.element.classList.toggle("folded", isFolded);
    this.opener.textContent = isFolded ? "Show the tables" : "Hide";
    this.opener.ariaExpanded = String(!isFolded);
    this.scope.textContent = showsOpen ? "" : this.describeScope();
    this.endpoints?.render();
    if (waits) {
      waits.element.hidden = showsOpen;
      this.waitTab.control.ariaSelected = String(!showsOpen);
      if (!showsOpen && !isFolded) waits.render();
    }
    if (open) {
      open.element.hidden = !showsOpen;
      this.openTab.control.ariaSelected = String(showsOpen);
      this.openTab.count.textContent = formatCount(open.count);
      open.render();
    }
  }
}
