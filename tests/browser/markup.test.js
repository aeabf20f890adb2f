// Names and titles stay text, wherever the page shows them.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { everytick, nameAt, pageTest } from "./helpers.js";

const { MARKUP } = process.env;
// A semicolon would end the frame.
const METHOD = MARKUP.replace(";", "");

async function assertNoMarkup(page) {
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
}

everytick("convert", "markup.jfr", "-t", "--title", MARKUP, "-f", "thread.html");
pageTest("in the title and a thread's name", "thread.html", async (page) => {
  assert.equal(await page.textContent("h1"), MARKUP);
  assert.equal(await page.title(), `${MARKUP} · everytick`);
  await page.locator(".lane").getByText(MARKUP).click();
  assert.equal(await page.textContent(".chip"), MARKUP);
  assert.ok((await nameAt(page, 1, 0.5)).startsWith(`[${MARKUP} tid=`));
  await assertNoMarkup(page);
});

writeFileSync("m.txt", Buffer.concat([Buffer.from(`${METHOD};Größe.𝒳`), Buffer.of(255, 32, 49)]));
everytick("convert", "m.txt", "-f", "method.html");
everytick("diff", "m.txt", "m.txt", "--title", MARKUP, "-f", "diff.html");
for (const file of ["method.html", "diff.html"])
  pageTest(
    `in a method's name, in ${file}`,
    file,
    async (page) => {
      assert.equal(await nameAt(page, 1, 0.5), METHOD);
      assert.match(await nameAt(page, 2, 0.5), /^Größe\.𝒳\\xff$/i);
      await page.locator(".methods").getByText(METHOD).click();
      await page.waitForSelector(".callees");
      await assertNoMarkup(page);
    },
    { hash: new URLSearchParams({ table: "on", view: MARKUP, lane: MARKUP }).toString() },
  );

pageTest("the page's policy lets no other script run", "method.html", async (page) => {
  const ran = await page.evaluate(() => {
    const script = document.createElement("script");
    script.textContent = "window.ran = true";
    document.body.append(script);
    return Boolean(window.ran);
  });
  assert.equal(ran, false);
  assert.match(await page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none';/);
  page.faults = page.faults.filter((fault) => !fault.includes("Content Security Policy"));
});
