// What the browser tests share. They run in a folder of their own, made by test_page.py.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { launch, newPage, showReport } from "./chromium.js";

const ROW = 19;
const browser = await launch();
const shared = await newPage(browser);
after(() => browser.close());

export function everytick(...args) {
  const options = { encoding: "utf8", maxBuffer: 2 ** 28, stdio: ["ignore", "pipe", "pipe"] };
  return execFileSync(process.env.EVERYTICK, args.map(String), options);
}

/**
 * A test on a freshly loaded report, which must log nothing and ask the network for nothing. Tests
 * share a tab, which is much quicker, unless they need another screen.
 */
export function pageTest(name, file, body, { hash, ...screen } = {}) {
  test(name, async () => {
    const page = Object.keys(screen).length ? await newPage(browser, screen) : shared;
    try {
      page.faults = [];
      await showReport(page, resolve(file), hash);
      await body(page);
      assert.deepEqual(page.faults, []);
    } finally {
      if (page !== shared) await page.close();
    }
  });
}

/** Runs `convert`. Returns a function for the total of its stacks, or of those that match. */
export function converted(...args) {
  const lines = everytick("convert", ...args, "--total", "-o", "collapsed").split("\n");
  return (pattern = /./) =>
    lines
      .filter((line) => pattern.test(line))
      .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(" "))), 0);
}

export async function goTo(page, address) {
  await page.evaluate((hash) => {
    location.hash = hash;
    return new Promise((done) => addEventListener("hashchange", done, { once: true }));
  }, address);
}

export async function inAddress(page, key) {
  return new URLSearchParams(await page.evaluate(() => location.hash.slice(1))).get(key);
}

/** Makes the page of a recording that scenes.c wrote. */
export function scenePage(name) {
  everytick("convert", `${name}.jfr`, "-f", `${name}.html`);
  return `${name}.html`;
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export function chips(page) {
  return page.locator(".chip").allTextContents();
}

export function focusedText(page) {
  return page.evaluate(() => document.activeElement.textContent);
}

export async function search(page, query) {
  await page.fill("#search", query);
  return page.textContent("#matched");
}

/** The point of the window that is `across` of the way along a strip of the timeline. */
export async function inStrip(page, strip, across) {
  const { x, y, width, height } = await page.locator(`.${strip} canvas`).boundingBox();
  return [x + width * across, y + height / 2];
}

/** Whether the top of an element is in the window, and in the list that scrolls it. */
export function isInSight(page, selector) {
  return page
    .locator(selector)
    .first()
    .evaluate((element) => {
      const { left, top, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + 4, top + Math.min(8, height / 2)));
    });
}

export function openTab(page) {
  return page.textContent("#stacks .tab[aria-selected=true]");
}

export async function exact(page, selector = "#total") {
  return Number(await page.getAttribute(selector, "data-exact"));
}

export function assertNear(actual, expected, tolerance, what = "") {
  const message = `${what} ${actual} is not within ${tolerance} of ${expected}`;
  assert.ok(Math.abs(actual - expected) <= tolerance, message);
}

/** Points at the frame in a row, `across` of the way from the left. Returns its tooltip's lines. */
export async function pointAt(page, row, across) {
  const { x, y, width } = await page.locator(".flame").boundingBox();
  await page.mouse.move(x + across * width, y + (row + 0.5) * ROW);
  return page.locator(".tooltip:visible").locator(".name, .row").allTextContents();
}

export async function nameAt(page, row, across) {
  return (await pointAt(page, row, across))[0];
}

export async function clickFrame(page, row, across) {
  await pointAt(page, row, across);
  await page.mouse.down();
  await page.mouse.up();
}

/** The red, green and blue of a frame, above its label. */
export function colourAt(page, row, across) {
  const read = (canvas, [y, share]) => {
    const [left, top] = [share * canvas.width, y * devicePixelRatio];
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.round(left), -top);
    return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  return page.locator(".flame canvas").evaluate(read, [row * ROW + 1, across]);
}

/** The table's rows, each as its method's full name and its exact figures. */
export function tableRows(page) {
  return page
    .locator(".methods tbody tr:not(.neighbours)")
    .evaluateAll((rows) =>
      rows.map((row) => [
        row.querySelector(".name").title,
        ...[...row.querySelectorAll("[data-exact]")].map((cell) => Number(cell.dataset.exact)),
      ]),
    );
}
