// The single-agent worlds.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { evaluate } from "./command.js";
import { number, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
/** The text before the first command, without the notes, which are marked. */
const opening = (side) => side.locator("pre").evaluate((pre) =>
  pre.textContent.slice(pre.querySelector("mark").textContent.length).trim().split("\n>")[0]);

/** Gives the last command on offer until the visitor's episodes are over. In Shop that is Buy. */
async function flounder(yours) {
  const status = yours.locator(".prompt p");
  while (!/^You did/.test(await status.innerText())) {
    if (await button(yours, "Try again").isVisible()) {
      await button(yours, "Try again").click();
    } else if (await yours.getByText("Search to begin.").isVisible()) {
      await yours.getByLabel("Search the shop").fill("oak <b>lamp</b>");
      await yours.getByLabel("Search the shop").press("Enter");
      await yours.locator(".product").first().click();
    } else {
      await yours.locator('[data-command][aria-disabled="false"]').last().dispatchEvent("click");
    }
  }
}

for (const world of ["sokoban", "household", "shop", "treasure", "tools"]) {
  test(`in ${world} the visitor and then the agent try the same task, on a phone`, async () => {
    const page = await site.visit(`?seed=1&episodes=2#${world}/play`, { viewport: { width: 360, height: 740 } });
    const [yours, agents] = [".yours", ".agents"].map((side) => page.panel.locator(side));
    await flounder(yours);
    await button(agents, "Let the agent try").click();
    await agents.getByText(/^It did/).waitFor();

    assert.equal(await opening(agents), await opening(yours));
    assert.match(await agents.locator(".last").innerText(), /\d+% likely/);
    assert.equal(await page.locator("pre b").count(), 0);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    assert.deepEqual(page.problems, []);
  });
}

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
  const page = await site.visit("?seed=1#household/watch");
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
