// The Results and Lesson tabs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { ROOT, number, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const read = (path) => readFileSync(`${ROOT}/${path}`, "utf8");
const guide = JSON.parse(read("public/results/claims.json"));

test("each claim has the verdicts that its study computed, and one chart", async () => {
  const page = await site.visit("#rps/results");
  await page.panel.locator(".claim").first().waitFor();
  for (const [at, { table, verdicts }] of guide.claims.entries()) {
    const lines = read(`public/results/${guide.study}/${table}.md`).split("\n").filter((line) => verdicts.some((start) => line.startsWith(start)));
    assert.equal(lines.length, verdicts.length);
    const card = page.panel.locator(".claim").nth(at);
    const shown = (await card.locator(".verdict").allTextContents()).map((it) => it.toLowerCase());
    assert.deepEqual(shown, lines.map((line) => line.match(/” It (?:is )?([a-z ]+)\./)[1]));
    assert.equal(await card.locator(".chart").count(), 1);
  }
});

test("the benchmarks' figures are the manual's", () => {
  for (const { manual, rows } of guide.benchmarks) {
    for (const [name, figure] of rows) assert.ok(read(`docs/${manual}`).includes(figure), `${name}: ${figure}`);
  }
});

for (const game of ["kuhn", "tictactoe", "shop"]) {
  test(`Results shows the committed table of ${game}, explains every term, and keeps MAGE's colour`, async () => {
    const page = await site.visit(`#${game}/results`);
    const first = page.panel.locator(".finding").first();
    const cells = read(`public/results/${game}/methods.md`).split("\n").filter((line) => line.startsWith("|")).slice(2);
    await first.waitFor();
    const rows = await first.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
    assert.deepEqual(rows.map((row) => `| ${row.join(" | ")} |`), cells);
    assert.equal(await first.locator("code").innerText(), `mage study studies/${game}.toml`);
    assert.equal(await first.locator(".chart").first().locator("circle").count(), 7 * 3);
    assert.match(await page.panel.locator("aside").innerText(), /What the paper reports/);

    for (const finding of await page.panel.locator(".finding").all()) {
      const used = await finding.locator("th").evaluateAll((all) => all.flatMap((it) => it.innerText.split("\n")));
      const explained = await finding.locator("dt").allTextContents();
      assert.deepEqual(used.filter((term) => !explained.includes(term)), []);
    }
    const classes = await page.panel.locator(".legend li", { hasText: /^mage$/ }).evaluateAll((all) => all.map((it) => it.className));
    assert.deepEqual([...new Set(classes)], ["series-0"]);
    assert.deepEqual(page.problems, []);
  });
}

test("the lesson takes 45 minutes, prints with its links, and its experiments give what it says", async () => {
  const page = await site.visit("#lesson");
  await page.panel.locator(".lesson").waitFor();
  assert.equal((await page.panel.locator("h3 small").allTextContents()).map(number).reduce((a, b) => a + b), 45);
  assert.ok(await page.panel.locator(".expect").first().isHidden());
  await page.getByLabel("Show what to expect").check();
  await page.emulateMedia({ media: "print" });
  assert.ok((await page.panel.locator(".expect").first().isVisible()) && (await page.locator(".navigation").isHidden()));
  assert.match(await page.panel.locator(".lesson a").first().evaluate((link) => getComputedStyle(link, "::after").content), /#story/);

  // A link to the lab is followed, and each section must state the scores that its links give.
  const experiments = await page.panel.locator('a[href*="/lab?"]').evaluateAll((links) =>
    links.map((link) => [link.getAttribute("href"), link.closest("section").querySelector(".expect").textContent]));
  assert.ok(experiments.length >= 3);
  for (const [link, expected] of experiments) {
    const lab = await site.visit(link);
    await lab.getByRole("heading", { name: "Look inside" }).waitFor();
    const scores = (await lab.panel.locator(".episodes b").allTextContents()).join(", ");
    assert.ok(expected.includes(scores), `${link} gives ${scores}`);
  }
});
