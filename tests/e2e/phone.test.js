// At 360 × 640, whatever has to be pressed or read next is on the screen. These tests never scroll. They click
// with the mouse at a place on the screen, so a control that is off it or covered fails.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { SCREENS, assertSound } from "./checks.js";
import { openSite } from "./site.js";

const site = await openSite();
after(site.close);

const OPEN = '[aria-disabled="false"]';

/** Describes those of the elements that are not wholly on the screen, or are covered. */
const hiddenAmong = (elements) =>
  elements.evaluateAll(async (elements) => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    const isSeen = (element) => {
      const { left, right, top, bottom } = element.getBoundingClientRect();
      const isAt = (y) => element.contains(document.elementFromPoint((left + right) / 2, y));
      return top >= 0 && bottom <= innerHeight + 0.5 && right <= innerWidth && isAt(top + 3) && isAt(bottom - 3);
    };
    return elements.filter((it) => it.isConnected && !isSeen(it)).map((it) => `at ${it.getBoundingClientRect().top}: ${it.textContent}`);
  });

async function assertOnScreen(elements) {
  await elements.first().waitFor();
  assert.deepEqual(await hiddenAmong(elements), []);
}

async function tap(page, element) {
  await assertOnScreen(element);
  const { x, y, width, height } = await element.boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
}

/** Plays a match against the agent, up to the button at its end. */
async function playMatch(page, match) {
  const [moves, onward] = [match.locator(OPEN), match.locator(".prompt button")];
  for (let turn = 0; ; turn++) {
    await moves.or(onward).first().waitFor();
    if (await onward.isVisible()) {
      if (!(await onward.innerText()).startsWith("Start")) return onward;
      await match.locator(".note:not(.empty)").last().getByText("Measured:").waitFor();
      await assertOnScreen(match.locator(".note:not(.empty)").last());
      await tap(page, onward);
    } else {
      await assertOnScreen(moves);
      await tap(page, moves.nth(turn % (await moves.count())));
    }
  }
}

test("the three buttons are on the first screen of the smallest phone", async () => {
  const page = await site.visit("", { viewport: { width: 320, height: 568 } });
  await assertOnScreen(page.panel.locator(`.hero, .move${OPEN}`));
  await page.panel.locator(`.move${OPEN}`).first().waitFor();
  await assertOnScreen(page.panel.locator(".move"));
  assert.equal(await page.evaluate(() => scrollY), 0);
});

test("all through the story", async () => {
  const page = await site.visit("?seed=1&hands=6#story", SCREENS.narrow);
  const onward = page.panel.locator(".onward button");
  for (const chapter of [".first", ".poker"].map((name) => page.panel.locator(name))) {
    await tap(page, await playMatch(page, chapter.locator(".match")));
    await assertOnScreen(chapter.locator(".outcome .passage"));
    await tap(page, onward);
    await assertOnScreen(page.panel.locator(".chapter").last().locator(".passage"));
  }
  // Continue leads through each chapter's figure and finding before it opens the next chapter.
  for (const number of [2, 3, 4]) {
    const chapter = page.panel.locator(".chapter").nth(number);
    await chapter.getByText("It is playing them now").waitFor({ state: "detached" });
    for (const part of await chapter.locator(".halves > *").all()) {
      if ((await hiddenAmong(part)).length > 0) await tap(page, onward);
      await assertOnScreen(part);
    }
    await tap(page, onward);
    await assertOnScreen(page.panel.locator(".chapter").nth(number + 1).locator(".passage"));
  }
  assert.equal(await page.panel.locator(".chapter h2").last().innerText(), "Your turn");
  await assertSound(page);
});

for (const [game, hands] of [["rps", 8], ["kuhn", 6], ["leduc", 6], ["tictactoe", 1]]) {
  test(`all through ${game}`, async () => {
    const page = await site.visit(`?seed=1&episodes=2&hands=${hands}#${game}/play`, SCREENS.narrow);
    await assertOnScreen(page.panel.locator(".intro"));
    await assertOnScreen(await playMatch(page, page.panel.locator(".match")));
    await assertSound(page);
  });
}

/** The text before the first command, without the notes, which are marked. */
const opening = (side) =>
  side.locator("pre").evaluate((pre) => pre.textContent.slice(pre.querySelector("mark").textContent.length).trim().split("\n>")[0]);

for (const world of ["sokoban", "household", "shop", "treasure", "tools", "alfworld"]) {
  test(`all through ${world}, where the visitor and then the agent try the same task`, async () => {
    const page = await site.visit(`?seed=1&episodes=2#${world}/play`, SCREENS.narrow);
    const [yours, agents] = [".yours", ".agents"].map((side) => page.panel.locator(side));
    await assertOnScreen(page.panel.locator(".intro"));
    while (!/^You did/.test(await yours.locator(".prompt p").innerText())) {
      const [again, moves] = [yours.locator(".prompt button"), yours.locator(OPEN)];
      await assertOnScreen(yours.locator(".pot, .last:not(:empty), .remark:not(:empty)"));
      if (await again.isVisible()) {
        await tap(page, again);
      } else if (await yours.getByText("Search to begin.").isVisible()) {
        await tap(page, yours.getByLabel("Search the shop"));
        await page.keyboard.type("oak <b>lamp</b>\n");
        await tap(page, yours.locator(".product").first());
      } else {
        await assertOnScreen(moves);
        // In Shop the last command is Buy.
        await tap(page, moves.last());
      }
      assert.notEqual(await page.evaluate(() => new Promise(requestAnimationFrame).then(() => document.activeElement.tagName)), "BODY");
    }
    await tap(page, agents.locator(".prompt button"));
    await agents.getByText(/^It did/).waitFor();
    await assertOnScreen(agents.locator(".prompt"));

    assert.equal(await opening(agents), await opening(yours));
    assert.match(await agents.locator(".last").innerText(), /\d+% likely/);
    assert.equal(await page.locator("pre b").count(), 0);
    await assertSound(page);
  });
}

test("a slider and its scores, and a run's button and its curve, share a screen", async () => {
  const page = await site.visit("#kuhn/design", SCREENS.narrow);
  await assertOnScreen(page.panel.locator(".figures dd").first());
  await assertOnScreen(page.panel.locator(".figures, .slider"));
  await page.goto(`${site.url}#kuhn/train`);
  await assertOnScreen(page.getByRole("region", { name: "Run A" }).locator(".run, .chart svg"));
});
