// What was measured, and how far it can be trusted.

import { toggleTheme } from "../actions";
import type { Report } from "../data/model";
import type { Page } from "../data/page";
import { button, el, sentence } from "../ui/dom";
import { isDark } from "../ui/theme";
import { formatShare, plural } from "../ui/units";
import { showHelp } from "./keys";

/** More lost and incomplete samples than this deserve the reader's attention. */
const NOTABLE_FLAWS = 0.02;

function verdict({ partial, notes, flawed }: Report): { text: string; level: string } {
  const warnings = notes.filter(({ warning }) => warning);
  if (partial) return { text: "partial recording", level: "warning" };
  if (flawed !== undefined && flawed > NOTABLE_FLAWS)
    return { text: `${formatShare(flawed, 1)} lost or incomplete`, level: "warning" };
  if (warnings.length) return { text: plural(warnings.length, "warning"), level: "warning" };
  if (flawed === undefined) return { text: "not known", level: "unknown" };
  return { text: `${formatShare(1 - flawed, 1)} whole`, level: "good" };
}

/** For a page that has no accounting to show. */
function whyUnknown({ diff }: Report): Report["notes"] {
  const text = diff
    ? "A comparison does not count lost or incomplete samples. Each recording's own page does."
    : "Collapsed stacks do not say how they were recorded, or how many samples were lost or " +
      "incomplete. Record to a .jfr file to keep that.";
  return [{ heading: "Not known", text, warning: false }];
}

function trustPanel(report: Report): HTMLElement {
  const notes = report.notes.length ? report.notes : whyUnknown(report);
  const sections = [...new Set(notes.map(({ heading }) => heading))].map((heading) => {
    const items = notes
      .filter((note) => note.heading === heading)
      .map(({ text, warning }) => el("li", warning ? "note warning" : "note", ...sentence(text)));
    return el("section", "", el("h3", "", heading), el("ul", "", ...items));
  });
  const bar = el("div", "bar", el("h2", "", "How far this can be trusted"));
  return el("section", "card trust", bar, el("div", "sections", ...sections));
}

const PARTIAL =
  "This recording is partial: it ends early, and what is shown is all that could be saved.";

export class Header {
  readonly elements: (HTMLElement | false)[];
  private readonly trust: HTMLElement;
  private readonly trustButton: HTMLElement;
  private readonly theme: HTMLElement;

  constructor(private readonly page: Page) {
    const { report } = page;
    const { text, level } = verdict(report);
    const toggleTrust = () => page.update({ trust: !page.state.trust });
    this.trust = trustPanel(report);
    this.trustButton = button(`Trust: ${text}`, "Engines, losses and warnings (A)", toggleTrust);
    this.trustButton.classList.add("trust-level", level);
    this.theme = button(null, "Switch between light and dark (D)", () => toggleTheme(page));
    const help = button("?", "Keys and gestures (?)", showHelp);
    const header = el(
      "header",
      "",
      el("span", "brand", el("span", "logo", el("i"), el("i"), el("i")), "everytick"),
      el("h1", { title: report.title }, report.title),
      el("ul", "facts", ...report.facts.map((fact) => el("li", "", fact))),
      el("div", "tools", this.trustButton, this.theme, help),
    );
    this.elements = [header, report.partial && el("p", "banner", PARTIAL), this.trust];
  }

  render(): void {
    const { trust, theme } = this.page.state;
    const opens = trust && this.trust.hidden;
    this.trust.hidden = !trust;
    if (opens) scrollTo(0, 0);
    this.trustButton.ariaExpanded = String(trust);
    this.theme.textContent = isDark(theme) ? "Light" : "Dark";
  }
}
