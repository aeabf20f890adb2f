// Measures the report page on the profile that page.c makes up: `make bench-page`.
// Fails when a median misses its limit.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, newPage, showReport } from "../browser/chromium.js";

const RUNS = 7;
const LIMITS = { megabytes: 10, open: 2000, selection: 200 };

/** Parts of an address. A run's number makes its selection a new one, so nothing is reused. */
const range = (run) => `range=${1000 + run}_${59000 - run}`;
const SELECTIONS = {
  "CPU, nearly all of the time": (run) => `view=cpu&${range(run)}`,
  "CPU, reversed": (run) => `view=cpu&reverse=1&${range(run)}`,
  "CPU, with the table": (run) => `view=cpu&table=on&${range(run)}`,
  "CPU, one pool": (run) => `view=cpu&lane=pool${1 + run}`,
  "wall, nearly all of the time": (run) => `view=wall&${range(run)}`,
  "wall, slow requests": (run) => `view=wall&requests=slow&${range(run)}`,
  "off-CPU, requests that met a pause": (run) => `view=offcpu&requests=gc&${range(run)}`,
  "off-CPU, the busiest endpoints": (run) => `view=offcpu&endpoint=${run % 2}&${range(run)}`,
  "off-CPU, one peer": (run) => `view=offcpu&subject=${1 + run}`,
  "off-CPU, a finding and its waterfall": (run) => `view=offcpu&requests=finding0&${range(run)}`,
  "CPU against wall, with the table": (run) => `view=cpu-vs-wall&${range(run)}`,
};

function report(what, values, unit, limit) {
  values.sort((a, b) => a - b);
  const median = values[values.length >> 1];
  const show = (value) => value.toFixed(unit === "ms" ? 0 : 1);
  const spread = values.length > 1 ? ` (${show(values[0])} to ${show(values.at(-1))})` : "";
  const verdict = median < limit ? "" : `, over the limit of ${limit}`;
  console.log(`${what.padEnd(46)} ${show(median).padStart(5)} ${unit}${spread}${verdict}`);
  if (verdict) process.exitCode = 1;
}

/** Runs in the page: goes to an address, and returns the time until the next frame is painted. */
function timeUntilPainted(hash) {
  const start = performance.now();
  if (hash) location.hash = hash;
  return new Promise((resolve) => {
    const done = () => resolve(performance.now() - (hash ? start : 0));
    const afterPaint = () => requestAnimationFrame(() => setTimeout(done));
    if (hash) addEventListener("hashchange", afterPaint, { once: true });
    else afterPaint();
  });
}

async function measure(browser, file) {
  const opens = [];
  for (let run = 0; run < RUNS; run++) {
    const page = await showReport(await newPage(browser), file);
    opens.push(await page.evaluate(timeUntilPainted, ""));
    await page.close();
  }
  report("Open, until the first screen is painted", opens, "ms", LIMITS.open);

  const page = await showReport(await newPage(browser), file);
  for (const [what, address] of Object.entries(SELECTIONS)) {
    const times = [];
    for (let run = 0; run < RUNS; run++)
      times.push(await page.evaluate(timeUntilPainted, address(run)));
    report(`Select: ${what}`, times, "ms", LIMITS.selection);
  }
  if (page.faults.length) throw new Error(page.faults.join("\n"));
}

const folder = mkdtempSync(join(tmpdir(), "everytick-page-"));
const browser = await launch();
try {
  const file = join(folder, "large.html");
  const html = execFileSync(process.argv[2], { maxBuffer: 2 ** 28 });
  writeFileSync(file, html);
  report("Size", [html.length / 1e6], "MB", LIMITS.megabytes);
  await measure(browser, file);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
