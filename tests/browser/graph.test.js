// The flame graph, its table and the diff, on collapsed stacks whose answers are known.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import {
  clickFrame,
  colourAt,
  everytick,
  exact,
  goTo,
  inAddress,
  isInSight,
  nameAt,
  pageTest,
  pointAt,
  press,
  search,
  tableRows,
} from "./helpers.js";

function pageOf(name, lines, ...options) {
  writeFileSync(`${name}.txt`, `${lines.join("\n")}\n`);
  everytick("convert", `${name}.txt`, ...options, "-f", `${name}.html`);
  return `${name}.html`;
}

const SERVER = "java/lang/Thread.run_[0];org/eclipse/jetty/A.run_[j];org/eclipse/jetty/B.call_[j]";
const STACKS = [
  `${SERVER};app/Web.handle_[j];app/Tree.walk_[j];app/Tree.walk_[j];app/Tree.visit_[i] 40`,
  `${SERVER};app/Web.handle_[0];app/Tree.walk_[1] 10`,
  `${SERVER};app/Web.handle_[j];app/Db.query_[j];read;vfs_read_[k] 30`,
  "app/Job.run_[0];app/Tree.visit_[j] 20",
];
const plain = pageOf("plain", STACKS);

pageTest("collapsed stacks give only a flame graph, with its root in view", plain, async (page) => {
  assert.equal(await exact(page), 100);
  assert.equal(await page.locator(".timeline, .findings, .requests, .banner").count(), 0);
  assert.ok((await page.locator(".flame").boundingBox()).y < 200);
  assert.equal(await nameAt(page, 0, 0.5), "all");
  const legend = await page.locator(".status .legend .key").allTextContents();
  assert.deepEqual(legend, ["Interpreted", "C2", "Inlined", "Native", "Kernel", "Folded"]);
});

pageTest("a method is one frame whatever its tiers, which colour it", plain, async (page) => {
  assert.deepEqual(await pointAt(page, 2, 0.1), [
    "app/Web.handle",
    "Total80 · 80.0%",
    "Self0 · 0%",
    "C287.5%",
    "Interpreted12.5%",
  ]);
  const [red, green] = await colourAt(page, 2, 0.1);
  const [inlinedRed, inlinedGreen, inlinedBlue] = await colourAt(page, 5, 0.1);
  const [kernelRed, , kernelBlue] = await colourAt(page, 5, 0.6);
  assert.ok(green > red + 60 && inlinedBlue > inlinedGreen && inlinedGreen > inlinedRed);
  assert.ok(kernelRed > kernelBlue + 60);
});

pageTest("framework frames and recursion fold, and no weight moves", plain, async (page) => {
  assert.equal(await nameAt(page, 1, 0.1), "java/lang/Thread.run ⋯ framework");
  await page.keyboard.press("c");
  assert.deepEqual((await pointAt(page, 4, 0.1)).slice(0, 2), [
    "app/Tree.visit",
    "Total40 · 40.0%",
  ]);
  await page.keyboard.press("f");
  assert.equal(await nameAt(page, 2, 0.1), "org/eclipse/jetty/A.run");
  assert.equal(await nameAt(page, 4, 0.1), "app/Web.handle");
  assert.equal(await exact(page), 100);
});

pageTest("zoom has breadcrumbs, and survives reloading and going back", plain, async (page) => {
  await clickFrame(page, 3, 0.7);
  const crumbs = ["all", "Thread.run ⋯ framework", "Web.handle", "Db.query"];
  assert.deepEqual(await page.locator(".crumbs button").allTextContents(), crumbs);
  await page.reload();
  assert.equal(await nameAt(page, 1, 0.99), "read");
  await page.click(".crumbs button:text('Web.handle')");
  assert.equal(await nameAt(page, 0, 0.5), "app/Web.handle");
  await page.goBack();
  await page.waitForSelector(".crumbs button:text('Db.query')");
});

const narrowed = pageOf("narrowed", STACKS, "--app", "app.Tree");

pageTest("--app says which frames do not fold", narrowed, async (page) => {
  const names = [await nameAt(page, 1, 0.1), await nameAt(page, 2, 0.1)];
  assert.deepEqual(names, ["java/lang/Thread.run ⋯ framework", "app/Tree.walk"]);
});

pageTest("search counts each stack once, and finds folded frames", plain, async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("tree\\.(walk|visit)");
  assert.equal(await page.textContent("#matched"), "70.0% · 70, as an expression");
  await page.fill("#search", "jetty/B");
  assert.equal(await page.textContent("#matched"), "80.0% · 80");
  assert.equal(await nameAt(page, 3, 0.1), "org/eclipse/jetty/B.call");
  await page.fill("#search", "walk(");
  assert.equal(await page.textContent("#matched"), "no match");
});

const SIGNS = pageOf("signs", [
  "app/Filter$Chain.doFilter_[j];app/Filter$Chain.doFilterLater_[j];[GC pause] 1",
  "app/Filter$Chain.doFilterLater_[j];operator* 2",
  "app/Job$$Lambda$12.0x00007f0a1c001234.run_[j];byte[] 4",
  "app/Job.getAll_[j] 93",
]);
pageTest("a pasted name is found as it is", SIGNS, async (page) => {
  const found = {
    "[GC pause]": 1,
    "[lost]": 0,
    "app.Filter$Chain.doFilter": 1,
    "Filter$Chain.doFilter": 3,
    "app.Filter$Chain.doFilter:31": 1,
    " at app.Filter$Chain.doFilter(Filter.java:31)": 1,
    "operator*": 2,
    "byte[]": 4,
    "app.Job$$Lambda.run": 4,
    "get[A-Z]": 93,
    "^app\\.Job\\.|pause": 94,
  };
  for (const [query, weight] of Object.entries(found)) {
    await search(page, query);
    assert.equal(await exact(page, "#matched"), weight, query);
  }
});

pageTest("the zoom outlasts a search that unfolds frames, and folding", plain, async (page) => {
  await clickFrame(page, 3, 0.7);
  await search(page, "jetty/B");
  assert.equal(await nameAt(page, 0, 0.5), "app/Db.query");
  await page.click(".crumbs button:text('Web.handle')");
  await press(page, "Escape");
  assert.equal(await nameAt(page, 0, 0.5), "app/Web.handle");
  await press(page, "f");
  assert.equal(await nameAt(page, 0, 0.5), "app/Web.handle");
});

pageTest("--reverse puts the leaves on top", pageOf("up", STACKS, "--reverse"), async (page) => {
  const [name, total, self] = await pointAt(page, 1, 0.1);
  assert.deepEqual([name, total, self], ["app/Tree.visit", "Total60 · 60.0%", "Self60 · 60.0%"]);
  assert.equal(await nameAt(page, 2, 0.5), "app/Job.run");
});

pageTest("filters and naming apply", pageOf("s", STACKS, "-s", "-X", "*Db*"), async (page) => {
  assert.equal(await exact(page), 70);
  assert.equal(await nameAt(page, 2, 0.1), "Web.handle");
});

pageTest("the table sorts, and shows callers and callees", plain, async (page) => {
  await page.click("button:text('Table')");
  assert.deepEqual((await tableRows(page)).slice(0, 3), [
    ["app/Tree.visit", 60, 60, 60],
    ["vfs_read_[k]", 30, 0, 30],
    ["app/Tree.walk", 10, 10, 50],
  ]);
  await page.click("#sort-total");
  assert.equal((await tableRows(page))[0][3], 80);
  await page.click("#sort-total");
  assert.deepEqual((await tableRows(page))[0], ["app/Job.run", 0, 0, 20]);
  await page.click(".methods [title='app/Tree.walk']");
  assert.equal(await page.getAttribute(".open .tier", "title"), "C2 80.0%, C1 20.0%");
  assert.deepEqual(await page.locator(".callers div").allTextContents(), ["50Web.handleapp"]);
  assert.deepEqual(await page.locator(".callees div").allTextContents(), ["40Tree.visitapp"]);
});

pageTest("the keyboard alone zooms, and opens the help", plain, async (page) => {
  for (const key of ["v", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"])
    await page.keyboard.press(key);
  assert.equal(await page.textContent(".crumbs button:last-child"), "Job.run");
  await page.keyboard.press("Backspace");
  assert.equal(await inAddress(page, "zoom"), null);
  await page.keyboard.press("?");
  assert.match(await page.textContent("dialog[open]"), /Fold recursion/);
});

pageTest(
  "it follows the system's theme, and is sharp on a dense screen",
  plain,
  async (page) => {
    const density = (canvas) => canvas.width / canvas.getBoundingClientRect().width;
    assert.equal(await page.locator(".flame canvas").evaluate(density), 2);
    const dark = await colourAt(page, 0, 0.5);
    await page.keyboard.press("d");
    const light = await colourAt(page, 0, 0.5);
    assert.ok(Math.max(...dark) < 110 && Math.min(...light) > 200);
  },
  { colorScheme: "dark", deviceScaleFactor: 2 },
);

pageTest("nonsense in the address is ignored", plain, async (page) => {
  await goTo(
    page,
    "view=x&range=a_b&window=5_1&lane=thread9&requests=7&zoom=x_9&method=99&table=on",
  );
  assert.equal(await exact(page), 100);
  assert.equal(await nameAt(page, 0, 0.5), "all");
});

const deep = Array.from({ length: 4000 }, (_, depth) => `app/Deep.level${depth}`).join(";");
pageTest("a stack too deep for one canvas scrolls", pageOf("deep", [`${deep} 1`]), async (page) => {
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  assert.equal(await nameAt(page, 4000, 0.5), "app/Deep.level3999");
  await press(page, "a");
  assert.ok(await isInSight(page, ".trust"));
  assert.match(
    await page.innerText(".trust"),
    /Collapsed stacks do not say how they were recorded/,
  );
  await page.evaluate(() => scrollTo(0, 40_000));
  await page.mouse.click(500, 400);
  assert.ok(await isInSight(page, ".crumbs"), "the frame that was zoomed into is in view");
});

const whole = readFileSync(plain, "utf8");
writeFileSync("cut.html", whole.slice(0, whole.length - 100));
pageTest("a page that was cut short says so", "cut.html", async (page) => {
  assert.match(await page.textContent(".banner"), /damaged, or was cut short/);
});

writeFileSync("before.txt", "A.main;A.parse 60\nA.main;A.old 20\nA.main;A.same 20\n");
writeFileSync("after.txt", "A.main;A.parse 30\nA.main;A.fresh 50\nA.main;A.same 20\n");
everytick("diff", "before.txt", "after.txt", "-f", "diff.html");
pageTest("a diff shows what grew, what shrank and what is gone", "diff.html", async (page) => {
  assert.deepEqual((await tableRows(page)).slice(0, 3), [
    ["A.fresh", 50, 50, 0, 50],
    ["A.parse", -30, -30, 60, 30],
    ["A.old", -20, -20, 20, 0],
  ]);
  const changes = (await pointAt(page, 2, 0.6)).slice(0, 4);
  assert.deepEqual(changes, ["A.parse", "Before60", "After30", "Change−30 · −50.0%"]);
  const [grew, shrank] = [await colourAt(page, 2, 0.2), await colourAt(page, 2, 0.6)];
  assert.ok(grew[0] > grew[2] + 60 && shrank[2] > shrank[0] + 60);
  await page.click(".tab:text('Widths before')");
  assert.ok([await nameAt(page, 2, 0.7), await nameAt(page, 2, 0.9)].includes("A.old"));
});

pageTest(
  "a method that is gone is listed, found, and has its callers",
  "diff.html",
  async (page) => {
    const listed = {
      Grew: ["A.fresh"],
      Shrank: ["A.parse", "A.old"],
      New: ["A.fresh"],
      Gone: ["A.old"],
    };
    for (const [label, names] of Object.entries(listed)) {
      await page.click(`.changes button:text-is('${label}')`);
      assert.deepEqual(
        (await tableRows(page)).map(([name]) => name),
        names,
      );
    }
    await page.click(".methods [title='A.old']");
    assert.equal(await page.textContent(".callers"), "Callers before20A.main");
    assert.equal(await search(page, "A.old"), "20 before, 0 after (gone)");
    await page.click("button:text-is('Show it before')");
    await search(page, "");
    const across = (await nameAt(page, 2, 0.7)) === "A.old" ? 0.7 : 0.9;
    const [gone, halved] = [await colourAt(page, 2, across), await colourAt(page, 2, 0.3)];
    assert.ok(gone[1] > gone[2] && halved[2] > halved[1], "gone is green, and halved blue");
  },
);
