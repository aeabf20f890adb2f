// Opens report pages in the Chromium on PATH, and notes all that they should never do.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const QUIET = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--no-first-run",
];

/** The first of these commands that is on PATH. */
export function findProgram(...names) {
  const path = names
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH`);
  return path;
}

function launchOptions() {
  const executablePath = findProgram("chromium", "chromium-browser");
  return { executablePath, args: QUIET, ignoreDefaultArgs: ["--hide-scrollbars"] };
}

/** Joins the browser of server.js, if the environment names it. */
export function launch() {
  const shared = process.env.SHARED_BROWSER;
  return shared ? chromium.connect(shared) : chromium.launch(launchOptions());
}

export function launchServer() {
  return chromium.launchServer({ ...launchOptions(), host: "127.0.0.1" });
}

/** `page.faults` gathers errors, dialogs, and requests for anything but the report itself. */
export async function newPage(browser, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(60_000);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(`error: ${error.stack}`));
  page.on("console", (message) => page.faults.push(`console: ${message.text()}`));
  page.on(
    "dialog",
    (dialog) => page.faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss(),
  );
  page.on("request", (request) => {
    if (request.url().split("#")[0] !== page.report) page.faults.push(`request: ${request.url()}`);
  });
  return page;
}

let visits = 0;

/** Loads the file anew, even if the page shows it already. */
export async function showReport(page, file, hash = "") {
  page.report = `${pathToFileURL(file).href}?${visits++}`;
  await page.goto(`${page.report}#${hash}`);
  await page.waitForSelector("body[data-ready]");
  return page;
}
