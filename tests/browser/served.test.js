// Served requests: the page gives the JSON's figures, and a selection has its requests' stacks.

import assert from "node:assert/strict";
import { assertNear, everytick, exact, inAddress, pageTest } from "./helpers.js";

const { MARKUP } = process.env;
const explained = (...args) => JSON.parse(everytick("explain", "--json", ...args)).served;
const served = explained("tomcat.jfr.gz");
everytick("convert", "tomcat.jfr.gz", "-f", "tomcat.html");

const chips = (page) => page.locator(".chip").allTextContents();
const totals = (page) => page.textContent(".totals");

/** The graph's time in milliseconds, in stacks that have this method. */
async function timeIn(page, method) {
  if (!(await page.isVisible(".methods"))) await page.keyboard.press("t");
  const row = page.locator(".methods tbody tr", { has: page.locator(`[title$="${method}"]`) });
  if (!(await row.count())) return 0;
  return Number(await row.locator("[data-exact]").last().getAttribute("data-exact")) / 1e6;
}

pageTest("the endpoints have the figures of the JSON", "tomcat.html", async (page) => {
  const row = page.locator(".endpoints tbody tr").first();
  const endpoint = served.endpoints.find(({ name }) => name === "GET /orders/{id}");
  assert.equal(await row.locator("button").textContent(), endpoint.name);
  const [count, p50, p99, max, tail] = await row
    .locator("[data-exact]")
    .evaluateAll((cells) => cells.map((cell) => Number(cell.dataset.exact)));
  assert.equal(count, 300);
  assertNear(p50 / 1e6, endpoint.p50_ms, 1e-6);
  assertNear(p99 / 1e6, endpoint.p99_ms, 1e-6);
  assertNear(max / 1e6, served.max_ms, 1e-6);
  assertNear(tail / 1e6, served.tail.total_ms, 1e-6);
});

pageTest(
  "the slow requests' stacks hold the time that is explained",
  "tomcat.html",
  async (page) => {
    await page.keyboard.press("s");
    assert.deepEqual(await chips(page), [`${served.tail.count} slow requests`]);
    assertNear(await timeIn(page, "Work.sleep"), served.tail.ms_by_cause.sleep, 50);
    assert.equal(await timeIn(page, "Work.transfer"), 0);
  },
);

pageTest("the slowest request has its endpoint, cause and stacks", "tomcat.html", async (page) => {
  const row = page.locator(".requests .request").first();
  assert.match(await row.textContent(), /^418 msGET \/orders\/\{id\} in Work\.\w+:\d+Sleep 9\d%/);
  await row.click();
  assertNear((await exact(page)) / 1e6, 409, 9, "off-CPU time");
  assert.match(await page.textContent(".tooltip"), /on http-nio/);
});

pageTest("open requests show where they are stuck", "tomcat.html", async (page) => {
  const rows = page.locator(".open-requests .request");
  assert.equal(await rows.count(), served.open.count);
  for (const text of await rows.allTextContents())
    assert.match(text, /^2\.\d\d sGET \/deadlock\/\{id\}Lock \d+%in Work\.transfer$/);
  await rows.first().click();
  assertNear(await timeIn(page, "Work.transfer"), served.open.longest_ms, 50);

  await page.locator(".finding.cause").first().getByText("Show").click();
  assert.deepEqual(await chips(page), ["6 requests of the finding", "Lock"]);
  assert.match(await totals(page), /Lock 14\.\d s/);
});

pageTest("an endpoint narrows the list and the graph", "tomcat.html", async (page) => {
  await page.locator(".endpoints").getByText("GET /deadlock/{id}").click();
  assert.deepEqual(await chips(page), ["GET /deadlock/{id}"]);
  assert.equal(await page.locator(".requests .request").count(), 0);
  assert.match(await totals(page), /time\s*Lock 14\.\d s/);
  await page.locator(".endpoints").getByText("GET /orders/{id}").click();
  assert.match(await totals(page), /time\s*Sleep/);
  await page.keyboard.press("Escape");
  assert.equal(await inAddress(page, "endpoint"), null);
});

everytick("convert", "tomcat.jfr.gz", "--slow", "300ms", "--from", "1s", "-f", "later.html");
pageTest("--slow and a window choose the same tail as in the JSON", "later.html", async (page) => {
  const { tail } = explained("tomcat.jfr.gz", "--slow", "300ms", "--from", "1s");
  assert.ok(tail.count > 0 && tail.count < 12);
  await page.keyboard.press("s");
  assert.deepEqual(await chips(page), [`${tail.count} slow requests`]);
  assert.match(await page.textContent(".latency .label"), /slow from 300 ms/);
});

everytick("convert", "markup.jfr", "-f", "markup.html");
pageTest("an endpoint's name stays text", "markup.html", async (page) => {
  for (const list of [".requests", ".open-requests"]) {
    await page.locator(list).getByText(MARKUP).first().hover();
    assert.ok((await page.textContent(".tooltip .name")).endsWith(MARKUP));
  }
  await page.locator(".endpoints").getByText(MARKUP).first().click();
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
});

pageTest(
  "a low window opens the table when asked",
  "tomcat.html",
  async (page) => {
    assert.ok(await page.isHidden(".endpoints table"));
    await page.click(".tables .link");
    assert.ok(await page.isVisible(".endpoints table"));
  },
  { viewport: { width: 1024, height: 768 } },
);
