// The Play tab, in a browser with no WebGPU.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { number, openSite, playEpisode, playMetaEpisode } from "./site.js";

const site = await openSite();
after(site.close);

test("a meta-episode of Kuhn poker is played by clicks, with no WebGPU at all", async () => {
  const before = "delete Navigator.prototype.gpu;";
  const page = await site.visit("?seed=1", { before });
  await playMetaEpisode(page);

  assert.equal(await page.locator(".badge summary").innerText(), "CPU · WebAssembly");
  assert.match(await page.locator(".badge p").textContent(), /this browser does not offer it/);
  assert.deepEqual(site.requests.filter((name) => name.includes("webgpu")), []);
  const notes = await page.panel.locator(".note .lines").allTextContents();
  assert.equal(notes.length, 2);
  notes.forEach((note) => assert.match(note, /^I saw:(\nThey .*\.){6}\nMy plan:(\nWhen .*\.)*\n(Otherwise )?I will .*\.$/));

  const [felt, notebook] = await Promise.all([".felt", ".notebook"].map((part) => page.panel.locator(part).boundingBox()));
  assert.ok(notebook.x > felt.x + felt.width, "on a wide screen the notebook is beside the table");

  const chips = (await page.panel.locator(".ledger td:last-child").allInnerTexts()).map(number);
  const final = page.panel.locator(".track li").last();
  assert.match(await final.innerText(), /this one counts/);
  const mean = chips.reduce((sum, won) => sum + won) / 6;
  assert.ok(Math.abs(number(await final.locator("b").innerText()) - mean) < 0.00501, `${chips}`);
  assert.deepEqual(page.problems, []);
});

test("the agent's card and odds are not in the page until the hand is over", async () => {
  const page = await site.visit("?seed=2&hands=1");
  await page.panel.getByLabel("Who starts").selectOption("the agent");
  await page.panel.locator(".agent .said:not(:empty)").waitFor();
  assert.equal(await page.panel.locator(".agent .card").getAttribute("aria-label"), "Agent: a hidden card");
  assert.equal(await page.panel.locator(".agent .card").textContent(), "");
  assert.equal(await page.panel.locator(".ledger .pip").first().textContent(), "?");
  assert.equal(await page.panel.locator(".odds").count(), 0);

  await playEpisode(page);
  assert.match(await page.panel.locator(".ledger .pip").first().textContent(), /^[JQK]$/);
  assert.match(await page.panel.locator(".odds").first().innerText(), /^(check|bet) \d+%$/);
});

test("a reflection arrives token by token", async () => {
  const page = await site.visit("?seed=3&hands=4");
  await page.panel.locator(".lines").first().evaluate((lines) => {
    window.drafts = new Set();
    const watch = new MutationObserver(() => window.drafts.add(lines.textContent));
    watch.observe(lines, { subtree: true, childList: true, characterData: true });
  });
  await playEpisode(page);
  const drafts = await page.evaluate(() => [...window.drafts]);
  assert.ok(drafts.length >= 8, drafts.join("\n"));
  drafts.forEach((draft) => assert.ok(drafts.at(-1).startsWith(draft), draft));
});

test("tic-tac-toe is played to the end on a phone, and nothing spills over", async () => {
  const page = await site.visit("?seed=1#tictactoe/play", { viewport: { width: 360, height: 740 } });
  await playMetaEpisode(page, (cells) => cells.first());
  assert.match(await page.panel.locator(".note .lines").first().textContent(), /^I saw:\nThey go first\. They take 1\./);
  const odds = (await page.panel.locator(".map").first().locator("span:not(.taken)").allInnerTexts()).map(number);
  assert.equal(odds.length, 8);
  assert.ok(Math.abs(odds.reduce((a, b) => a + b) - 100) <= 4, `${odds}`);
  for (const place of ["tictactoe/play", "kuhn/play", "kuhn/watch", "kuhn/evaluate", "kuhn/results"]) {
    await page.evaluate((hash) => (location.hash = hash), place);
    await page.locator(`.tabs [aria-current][href="#${place}"]`).waitFor();
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360, place);
  }
  assert.deepEqual(page.problems, []);
});

test("clicks out of turn do nothing, and a game survives a visit to another tab", async () => {
  const page = await site.visit("?seed=1#tictactoe/play");
  await page.panel.locator(".cell").first().waitFor();
  await page.panel.locator(".cell").evaluateAll((cells) => cells.forEach((cell) => cell.click()));
  await page.getByRole("link", { name: "Watch" }).click();
  await page.getByRole("link", { name: "Play" }).click();
  await page.panel.locator(".cell.mine").waitFor();
  assert.equal(await page.panel.locator(".cell svg").count(), 2);
  assert.deepEqual(page.problems, []);
});
