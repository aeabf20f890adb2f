// Opens the report that the page carries, and redraws it whenever the reader's choices change.

import { useCauses } from "./data/causes";
import type { Report } from "./data/model";
import { Page } from "./data/page";
import { openPayload } from "./data/payload";
import { GraphPanel } from "./graph/panel";
import { FindingsPanel } from "./panels/findings";
import { Header } from "./panels/header";
import { listenToKeys } from "./panels/keys";
import { RequestList } from "./panels/requests";
import { Tables } from "./panels/tables";
import { Waterfall } from "./panels/waterfall";
import { Timeline } from "./timeline/panel";
import { el, fill, ignoreSecondClicks } from "./ui/dom";
import { keepFocus } from "./ui/focus";
import { applyTheme, systemDark } from "./ui/theme";

function start(root: HTMLElement, report: Report): void {
  useCauses(report.causes);
  const page = new Page(report, render);
  const header = new Header(page);
  const findings = report.findings.length ? new FindingsPanel(page) : undefined;
  const requests = page.series && new RequestList(page);
  const tables = new Tables(page);
  const waterfall = new Waterfall(page);
  const timeline = page.timed ? new Timeline(page) : undefined;
  const graph = page.views.length ? new GraphPanel(page) : undefined;

  function render(): void {
    applyTheme(page.state.theme);
    keepFocus(() => {
      for (const panel of [header, findings, requests, tables, timeline, waterfall, graph])
        panel?.render();
    });
  }

  document.title = `${report.title} · everytick`;
  fill(
    root,
    ...header.elements,
    (findings || requests) && el("div", "summary", findings?.element, requests?.element),
    tables.element,
    timeline?.element,
    waterfall.element,
    graph?.element ?? el("p", "card empty", "This recording holds no stacks."),
  );
  render();
  listenToKeys(page);
  ignoreSecondClicks();
  addEventListener("resize", render);
  systemDark.addEventListener("change", render);
  onDensityChange(render);
}

/** Moving the window to another screen changes its density, and not always its size. */
function onDensityChange(listener: () => void): void {
  const changed = () => {
    listener();
    onDensityChange(listener);
  };
  const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
  query.addEventListener("change", changed, { once: true });
}

async function main(): Promise<void> {
  const root = document.querySelector("main") ?? document.body;
  applyTheme("auto");
  try {
    if (typeof DecompressionStream === "undefined")
      throw new Error("it needs Chrome 105, Firefox 121, Safari 16.4 or a later browser");
    const report = await openPayload(document.getElementById("payload")?.textContent ?? "").catch(
      () => Promise.reject(new Error("the file is damaged, or was cut short")),
    );
    start(root, report);
    document.body.dataset.ready = "true";
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    fill(root, el("p", "banner", `This report cannot be shown: ${reason}.`));
    document.body.dataset.ready = "false";
  }
}

addEventListener("DOMContentLoaded", main);
