// The shop on virtual threads: a request owns its unmounted time, and not its carriers' other work.

import assert from "node:assert/strict";
import { everytick, exact, pageTest } from "./helpers.js";

everytick("convert", "shop.jfr", "-f", "shop.html");
const { spans, served } = JSON.parse(everytick("explain", "--json", "shop.jfr"));
const { tail } = spans["shop.Shop.placeOrder"];

pageTest("slow requests are followed across carriers", "shop.html", async (page) => {
  // Where requests were served too, they are the first series.
  if (served?.count) await page.selectOption(".requests select", { label: "Shop.placeOrder" });
  await page.click("button:has-text('Slow requests only')");
  await page.click(".tab:text-is('Wall')");
  const mounted = (await exact(page)) / 1e6;
  await page.click(".tab:text('Unmounted')");
  const unmounted = (await exact(page)) / 1e6;
  // A pause during an unmount is charged to GC there, and is under its stack here.
  assert.ok(unmounted > 0 && unmounted >= tail.ms_by_cause.unmounted - 0.01);
  assert.ok(unmounted <= tail.ms_by_cause.unmounted + tail.ms_by_cause.gc + 0.01);
  // Wall samples miss a new carrier's first moments, but never hold more than the requests' time.
  const share = (mounted + unmounted) / tail.total_ms;
  assert.ok(share > 0.5 && share < 1.02, `the graphs hold ${share} of their time`);
});
