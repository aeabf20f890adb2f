// Takes the manual's picture, of the slow requests: node tests/browser/screenshot.js PAGE PICTURE

import { resolve } from "node:path";
import { launch, newPage, showReport } from "./chromium.js";

const [file, path] = process.argv.slice(2);
const browser = await launch();
try {
  const page = await showReport(await newPage(browser, { deviceScaleFactor: 1.5 }), resolve(file));
  await page.keyboard.press("s");
  await page.screenshot({ path });
} finally {
  await browser.close();
}
