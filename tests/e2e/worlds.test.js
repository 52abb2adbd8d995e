// The single-agent worlds.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { evaluate } from "./command.js";
import { number, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
test("a pasted level is checked, and can be solved with the arrow keys", async () => {
  const page = await site.visit("#sokoban/play");
  await page.panel.getByLabel("Tasks").first().selectOption("your own…");
  await page.panel.locator("textarea").fill("#####\n#$@.#\n#####");
  assert.match(await page.panel.getByRole("alert").innerText(), /line 1, level 1: it is unsolvable/);
  await page.panel.locator("textarea").fill("; mine\n#######\n#@ $ .#\n#######");
  await button(page.panel, "right").click();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await page.panel.getByText("You did it in episode 1, with 3 steps in all.").waitFor();
  assert.deepEqual(page.problems, []);
});

test("the floor plan marks what each episode searched, and the text holds the note", async () => {
  const page = await site.visit("?seed=1#household/watch", { hurry: false });
  await page.panel.getByLabel("Tasks").first().selectOption("hard");
  await page.panel.getByLabel("Speed").selectOption("fast");
  await button(page.panel, "Play").click();
  await page.panel.getByRole("img", { name: /^episode 2 found/ }).first().waitFor();
  await button(page.panel, "Pause").click();

  const note = await page.panel.locator("mark").innerText();
  const marked = await page.panel.locator('.tile:has([aria-label^="episode 1"])').evaluateAll((tiles) =>
    tiles.map((tile) => tile.dataset.command.replace("go to ", "")));
  assert.deepEqual(note.match(/\w+ \d(?=,)/g).sort(), marked.sort());
  assert.deepEqual(page.problems, []);
});

test("Evaluate gives the Pass@3 of the command that it shows", async () => {
  const page = await site.visit("#shop/evaluate");
  await page.panel.getByLabel("Kind").selectOption("out of distribution");
  await page.panel.getByLabel("Trials").selectOption("100");
  await button(page.panel, "Run").click();
  await page.panel.getByText("100 of 100 trials").waitFor();

  const command = (await page.panel.locator("pre").innerText()).replace("mage eval ", "");
  assert.match(command, /--split ood/);
  for (const [column, flags] of [[], ["--intervene", "blank"]].entries()) {
    const report = evaluate(command, ...flags);
    const shown = (await page.panel.locator(`.scores td:nth-of-type(${column + 1})`).allInnerTexts()).map(number);
    // Rounding can tip one trial of the 100.
    assert.ok(Math.abs(shown[0] - 100 * report.episodes[0].win_rate) < 1.1, `${shown}`);
    assert.ok(Math.abs(shown[2] - 100 * report.pass_at_k) < 1.1, `${shown}`);
  }
  assert.deepEqual(page.problems, []);
});

test("a purchase or a chore that fails says why", async () => {
  const page = await site.visit("?seed=1#shop/play");
  const yours = page.panel.locator(".yours");
  await yours.getByLabel("Search the shop").fill((await yours.locator(".pot").innerText()).match(/^Buy a (.*) that/)[1]);
  await button(yours, "Search").click();
  await yours.locator(".product").first().click();
  await button(yours, "Buy").click();
  assert.match(await yours.locator(".remark").innerText(), /^Not what was asked for: .*no colour was chosen/);

  await page.getByRole("link", { name: "Household" }).click();
  const take = yours.locator('.command[data-command^="take"]').first();
  for (let place = 0; await take.isHidden(); place++) await yours.locator(".tile").nth(place).click();
  await take.click();
  await yours.locator('.command[data-command^="move"]').click();
  assert.match(await yours.locator(".remark").innerText(), /^Not finished\. \w/);
});
