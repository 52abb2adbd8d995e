// Whatever erases work can be undone, and a figure goes when its settings change.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { button, download } from "./checks.js";
import { scratch } from "./command.js";
import { openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);

const texts = (page, selector) => page.panel.locator(selector).allTextContents();

/** Checks that each of `erasers` changes what `selector` shows, and that Undo brings it back. */
async function assertUndone(page, selector, erasers) {
  const before = await texts(page, selector);
  for (const erase of erasers) {
    await erase();
    await button(page, "Undo").waitFor();
    assert.notDeepEqual(await texts(page, selector), before);
    await button(page, "Undo").click();
    assert.deepEqual(await texts(page, selector), before);
  }
  assert.deepEqual(page.problems, []);
}

test("a game that is started over or given another starter comes back, and a link leaves it alone", async () => {
  const page = await site.visit("#tictactoe/play");
  await playEpisode(page, (cells) => cells.first());
  const shown = ".track b, .lines";
  await assertUndone(page, shown, [
    () => button(page, "Start over").click(),
    () => page.panel.getByLabel("Who starts").selectOption("the agent"),
  ]);
  assert.equal(await page.panel.getByLabel("Who starts").inputValue(), "you");
  const before = await texts(page, shown);
  await page.goto(`${site.url}?seed=5#tictactoe/play`);
  await playEpisode(page, (cells) => cells.last());
  await page.goto(`${site.url}#tictactoe/play`);
  await page.panel.locator(".lines").first().waitFor();
  assert.deepEqual(await texts(page, shown), before);
});

test("a world's game comes back after a new task or other tasks", async () => {
  const page = await site.visit("#household/play");
  await page.panel.locator(".yours .tile").first().click();
  await assertUndone(page, ".yours .transcript", [
    () => button(page, "New task").click(),
    () => page.panel.getByLabel("Tasks").first().selectOption("hard"),
  ]);
});

test("the figures of Watch and Evaluate go with their settings, and come back with them", async () => {
  const page = await site.visit("?hands=1#kuhn/watch");
  await page.panel.getByLabel("Speed").selectOption("flat out");
  await button(page.panel, "Play").click();
  await page.waitForFunction(() => Number(document.querySelector(".trial").textContent) > 3);
  await button(page.panel, "Pause").click();
  await page.waitForTimeout(500);
  const chart = () => page.panel.getByRole("img", { name: /^Reward/ }).getAttribute("aria-label");
  const before = await chart();
  await page.panel.getByLabel("Beside the base model").check();
  assert.match(await chart(), /no data/);
  await button(page, "Undo").click();
  assert.equal(await chart(), before);

  await page.getByRole("link", { name: "Evaluate" }).click();
  await page.panel.getByLabel("Trials").selectOption("100");
  await button(page.panel, "Run").click();
  await page.panel.getByText("100 of 100 trials").waitFor();
  await assertUndone(page, ".scores td, pre", [
    () => page.panel.getByLabel("Opponent").first().selectOption("station"),
    () => page.panel.getByLabel("Model").selectOption("Base model"),
  ]);
});

test("Design never shows one opponent's ceiling beside another's file", async () => {
  const page = await site.visit("?hands=1#kuhn/design");
  await page.getByText("200 of 200 trials").waitFor();
  const [before, slider] = [await texts(page, ".figures dd"), page.getByLabel("Calls with J")];
  await slider.fill("1");
  assert.notEqual((await texts(page, ".figures dd"))[0], before[0]);
  await slider.fill("0");
  await page.getByText("200 of 200 trials").waitFor();
  assert.deepEqual(await texts(page, ".figures dd"), before);
});

test("a run outlives a download and a reset, and is never passed off once its weights are gone", async () => {
  const page = await site.visit("#tools/train");
  const [run, other] = ["Run A", "Run B"].map((name) => page.getByRole("region", { name }));
  assert.equal(await other.getByLabel("Reward").inputValue(), "single episode");
  await button(run, "Train").click();
  await run.getByText(/^[2-9] of 200 updates/).waitFor();
  const hash = async () => readFileSync(await download(page, button(run, "Download"), scratch("run.tar")), "latin1").match(/weights_sha256": "\w+/)[0];
  await hash();
  await button(run, "Pause").click();
  const [progress, weights] = [await run.locator(".meter").innerText(), await hash()];

  await button(run, "Reset").click();
  await run.getByText("0 of 200 updates").waitFor();
  await button(page, "Undo").click();
  await run.getByText(progress).waitFor();
  await button(run, "Train").waitFor();
  // An earlier release stored no more of a test than its score.
  await page.evaluate(() => {
    const key = Object.keys(localStorage).find((key) => key.endsWith("train/A"));
    localStorage[key] = JSON.stringify({ ...JSON.parse(localStorage[key]), results: undefined });
  });
  await page.reload();
  assert.equal(await hash(), weights);

  await page.getByText("Bring your own model").click();
  await page.getByLabel("Choose a download").setInputFiles(scratch("run.tar"));
  await page.getByText("run.tar is in the agent’s seat").waitFor();

  await page.evaluate(async () => Promise.all((await caches.keys()).map((name) => caches.delete(name))));
  await page.reload();
  for (const name of ["Play against it", "Step"]) await button(run, name).click();
  await run.getByRole("alert").filter({ hasText: "no longer has this run’s weights" }).nth(1).waitFor();
  assert.equal(await run.locator(".meter").innerText(), progress);
});
