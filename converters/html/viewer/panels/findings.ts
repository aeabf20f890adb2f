// What `everytick explain` says, with the stack behind each finding.

import { showFinding } from "../actions";
import { CAUSES } from "../data/causes";
import type { Finding } from "../data/model";
import type { Page } from "../data/page";
import { nameText } from "../graph/describe";
import { button, el, sentence } from "../ui/dom";

function stackList(page: Page, heading: string, stack: number): HTMLElement | false {
  const { parent, name } = page.tree;
  const frames: HTMLElement[] = [];
  for (let node = stack; node; node = parent[node])
    frames.push(el("li", "", ...nameText(page.report.names[name[node]])));
  return stack > 0 && el("div", "stack", el("h3", "", heading), el("ol", "", ...frames));
}

function shareBar({ cause, share }: Finding): HTMLElement {
  const css = `width: ${Math.max(2, 100 * share)}%; background: var(--${CAUSES[cause].key})`;
  return el("span", "parts", el("i", { css }));
}

function findingRow(page: Page, finding: Finding): HTMLElement {
  const isCause = finding.kind === "cause";
  const text = el("span", "text", ...sentence(finding.text));
  const stacks = el(
    "div",
    { className: "stacks-behind", hidden: true },
    stackList(page, "Stack, innermost first", finding.stack),
    stackList(page, "Ended by", finding.wakerStack),
  );
  const toggle = () => {
    stacks.hidden = !stacks.hidden;
    opener.ariaExpanded = String(!stacks.hidden);
  };
  const opener = button("Stack", "The code behind it", toggle, "link");
  opener.ariaExpanded = "false";
  const show = () => {
    showFinding(page, finding);
    document.querySelector("#stacks .controls")?.scrollIntoView({ block: "nearest" });
  };
  const links = el(
    "span",
    "links",
    stacks.hasChildNodes() && opener,
    isCause &&
      page.views.length > 0 &&
      button("Show", "Select it in the flame graph", show, "link"),
  );
  return el("div", `finding ${finding.kind}`, isCause && shareBar(finding), text, links, stacks);
}

/** Opens with the brief ones. The browser's own search also finds the others. */
export function findingsPanel(page: Page): HTMLElement | null {
  const { findings } = page.report;
  if (!findings.length) return null;
  const rows = findings.map((finding) => findingRow(page, finding));
  const extra = findings.some(({ brief }) => brief)
    ? rows.filter((_, i) => !findings[i].brief)
    : [];
  const card = el("section", "card findings");
  const setOpen = (open: boolean) => {
    for (const row of extra)
      if (open) row.removeAttribute("hidden");
      else row.setAttribute("hidden", "until-found");
    card.classList.toggle("opened", open);
    more.textContent = open ? "Show fewer" : `Show all ${findings.length}`;
  };
  const more = button(null, "", () => setOpen(!card.classList.contains("opened")), "link");
  more.hidden = !extra.length;
  setOpen(false);
  card.addEventListener("beforematch", () => setOpen(true));
  card.append(el("div", "bar", el("h2", "", "Findings"), more), el("div", "scroll", ...rows));
  return card;
}
