// What a newly added game gets: the text board, and a page that works without a shipped model.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import { SCREENS, assertSound, button } from "./checks.js";
import { ROOT, number, openSite, playEpisode, playMetaEpisode } from "./site.js";

const site = await openSite();
after(site.close);
afterEach(() => (site.tamper = {}));

const OPEN_MOVES = '.command[aria-disabled="false"]';

/** Makes the page believe that `game` has no shipped models, by spoiling its entries in the list that build.rs made. */
function unship(game) {
  const wasm = readdirSync(join(ROOT, "dist")).find((name) => /^mage-playground.*_bg\.wasm$/.test(name));
  const entries = ["base", "mage", "tutored"].map((role) => `${game}/${role}`).join();
  site.tamper[wasm] = (bytes) => Buffer.from(bytes.toString("latin1").replaceAll(entries, entries.toUpperCase()), "latin1");
  site.tamper["index.html"] = (bytes) => String(bytes).replaceAll(/ integrity=("[^"]*"|[^\s>]+)/g, "");
}

async function openTab(page, name) {
  await page.locator(".tabs").getByRole("link", { name }).click();
  await page.locator(".tabs [aria-current]", { hasText: name }).waitFor();
}

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`a two-player game is played on the text board on a ${name} screen`, async () => {
    const page = await site.visit("?board=text&seed=1&hands=2#kuhn/play", screen);
    await page.panel.locator(OPEN_MOVES).first().waitFor();
    // The visitor sees their own card, and neither the agent's text nor its probabilities.
    assert.match(await page.panel.getByRole("log").innerText(), /^Hand 1: you hold [JQK]\./);
    assert.doesNotMatch(await page.panel.locator(".text-board").innerText(), /I hold/);
    assert.equal(await page.panel.locator(".odds, .card").count(), 0);
    assert.equal(await page.panel.locator(OPEN_MOVES).count(), 2);
    await assertSound(page);

    await playMetaEpisode(page);
    assert.match(await page.panel.locator(".odds").first().innerText(), /(check|bet|call|fold) \d+%$/);
    const [, reward] = (await page.panel.locator(".reward").innerText()).split(": ");
    assert.equal(number(reward) + 0, number(await page.panel.locator(".track b").last().innerText()) + 0);
    await assertSound(page);
  });

  test(`a one-player game with typed moves is played on the text board on a ${name} screen`, async () => {
    const page = await site.visit("?board=text&seed=1&episodes=1#shop/play", screen);
    const [yours, agents] = [".yours", ".agents"].map((side) => page.panel.locator(side));
    const box = yours.getByLabel("Your move, as text");
    await yours.locator('[data-command="search["]').click();
    await box.waitFor();
    await assertSound(page);
    while (!/^You did/.test(await yours.locator(".prompt p").innerText())) {
      if (await box.isVisible()) {
        await box.fill("oak <b>lamp</b>");
        await box.press("Enter");
      } else {
        await yours.locator(OPEN_MOVES).last().click();
      }
    }
    assert.match(await yours.getByRole("log").innerText(), /oak <b>lamp<\/b>/);
    assert.equal(await page.locator(".sheet b").count(), 0);

    await button(agents, "Let the agent try").click();
    await agents.getByText(/^It did/).waitFor();
    assert.match(await agents.locator(".odds").first().innerText(), / \d+%$/);
    assert.equal(await agents.locator(".text-board button").count(), 0);
    await assertSound(page);
  });

  test(`a game with no shipped model says so, and then uses a model folder, on a ${name} screen`, async () => {
    unship("tictactoe");
    const page = await site.visit("?board=text&seed=1#tictactoe/play", screen);
    for (const tab of ["Watch", "Lab", "Evaluate", "Play"]) {
      await openTab(page, tab);
      await page.panel.getByRole("heading", { name: /has no trained model yet/ }).waitFor();
    }
    await assertSound(page);

    await page.getByLabel("Choose a folder").setInputFiles(join(ROOT, "public/models/tictactoe/mage"));
    assert.equal(await playEpisode(page), "Start episode 2");
    assert.equal(await page.locator(".badge summary").innerText(), "CPU · WebAssembly");

    await openTab(page, "Watch");
    assert.ok(await page.panel.getByText("Beside the base model").isHidden());
    await button(page.panel, "Play").click();
    await page.panel.locator(".odds").first().waitFor();
    await button(page.panel, "Pause").click();

    await openTab(page, "Lab");
    await page.panel.locator(".answer tbody tr").first().waitFor();
    assert.equal(await page.panel.locator(".strategy").count(), 0);

    await openTab(page, "Evaluate");
    await page.panel.getByLabel("Trials").selectOption("100");
    await button(page.panel, "Run").click();
    await page.panel.getByText("100 of 100 trials").waitFor();
    assert.deepEqual(await page.panel.locator(".scores thead th").allTextContents(), ["Episode", "Memory kept", "Blanked", "Swapped"]);
    assert.deepEqual(site.requests.filter((file) => file.startsWith("models/")), []);
    await assertSound(page);
  });
}

test("without a base model, a run in the tab begins with a warm start, which survives a reload", async () => {
  unship("tictactoe");
  const page = await site.visit("#tictactoe/play");
  await page.getByRole("link", { name: "Go to training" }).click();
  const run = page.getByRole("region", { name: "Run A" });
  for (const done of [10, 20]) {
    await button(run, "Step").click();
    await run.getByText(new RegExp(`^Warm start: ${done} of \\d+ steps$`)).waitFor();
    await button(run, "Train").waitFor();
    await page.reload();
  }
  assert.deepEqual(site.requests.filter((file) => file.startsWith("models/")), []);
  assert.deepEqual(page.problems, []);
});

test("a link can give a move's index between underscores, as an index above 9 needs", async () => {
  const page = await site.visit("#kuhn/lab?opponent=you&seed=1&seat=second&hands=1&moves=_1_&v=2");
  await page.waitForURL(/&moves=1&v=2$/);
  assert.deepEqual(page.problems, []);
});
