// What survives a reload, and what works offline.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { SCREENS, assertSound, button } from "./checks.js";
import { openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);

const table = (page) => page.panel.locator(".track b, .lines, .felt .card, .ledger td").allTextContents();

test("a reload keeps a game against the agent, and the lab takes it up", async () => {
  const page = await site.visit("?hands=2#kuhn/play");
  await playEpisode(page);
  await button(page, "Start episode 2").click();
  await page.panel.locator('.move[aria-disabled="false"]').first().waitFor();
  const before = await table(page);
  await page.reload();
  await page.panel.locator('.move[aria-disabled="false"]').first().waitFor();
  assert.deepEqual(await table(page), before);

  await page.getByRole("link", { name: "Open in the lab" }).click();
  await page.getByText(/Against you.*Your move\./).waitFor();
  assert.equal(await page.panel.getByLabel("The note, as text").inputValue(), await page.panel.locator(".lines").first().textContent());
  assert.ok(before.includes(await page.panel.getByLabel("The note, as text").inputValue()));
  await assertSound(page);
});

test("a kept game with a tutor's note goes on with the agent that can read it, and the next game does not", async () => {
  const page = await site.visit("#kuhn/lab?opponent=you&seed=1&seat=second&hands=1&moves=1&v=1");
  await page.getByText(/Against you.*Your move\./).waitFor();
  await page.waitForFunction(() => Object.keys(localStorage).some((key) => key.endsWith("kuhn/mage/lab")));
  await page.evaluate(() => {
    const key = Object.keys(localStorage).find((key) => key.endsWith("kuhn/mage/lab"));
    localStorage.setItem(key.replace(/lab$/, "play"), JSON.stringify(JSON.parse(localStorage[key]).transcript));
  });
  await page.goto(page.url().replace(/#.*/, "?hands=1#kuhn/play"));
  assert.equal(await playEpisode(page), "Start episode 3");
  assert.match(await page.panel.locator(".lines").last().textContent(), /^They .*\. I think they /);
  await button(page, "Start over").click();
  await playEpisode(page);
  assert.match(await page.panel.locator(".lines").first().textContent(), /^I saw:/);
});

test("a world's unbegun run from an earlier release loses the cumulative reward, and keeps its other switches", async () => {
  const page = await site.visit("#tools/train");
  const run = page.getByRole("region", { name: "Run A" });
  const chosen = (label) => run.getByLabel(label).locator("option:checked").innerText();
  await run.getByLabel("Groups").selectOption({ label: "mixed groups" });
  await page.evaluate(() => {
    const key = Object.keys(localStorage).find((key) => key.endsWith("tools/train/A"));
    const log = JSON.parse(localStorage[key]);
    localStorage[key] = JSON.stringify({ ...log, results: undefined, options: { ...log.options, reward: "cumulative" } });
  });
  await page.reload();
  assert.deepEqual([await chosen("Reward"), await chosen("Groups")], ["differential", "mixed groups"]);
});

test("a reload keeps a world's task and the moves made in it", async () => {
  const page = await site.visit("#tools/play");
  await page.panel.locator('.yours [data-command][aria-disabled="false"]').first().click();
  const text = page.panel.locator(".yours .transcript");
  const before = await text.innerText();
  assert.match(before, /> use /);
  await page.reload();
  assert.equal(await text.innerText(), before);
});

test("the page plays in a browser that keeps nothing", async () => {
  const before = () => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
    delete window.caches;
  };
  const page = await site.visit("?hands=1#kuhn/play", { before });
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.deepEqual(page.problems, []);
});

test("a run goes on in a browser whose cache is full, and says that it is not kept", async () => {
  const before = () => {
    Cache.prototype.put = () => Promise.reject(new DOMException("full", "QuotaExceededError"));
  };
  const page = await site.visit("#kuhn/train", { before });
  const run = page.getByRole("region", { name: "Run A" });
  for (const done of [1, 2]) {
    await button(run, "Step").click();
    await run.getByText(`${done} of 200 updates`).waitFor();
    await button(run, "Train").waitFor();
  }
  assert.match(await run.innerText(), /reload/);
  assert.deepEqual(page.problems, []);
});

test("after one visit the site works though its server errs, stalls or is gone", async () => {
  const gone = await openSite();
  after(gone.close);
  // One file that cannot be copied must not cost the others.
  gone.tamper["models/shop/mage/config.json"] = () => null;
  const page = await gone.visit("", { serviceWorkers: "allow" });
  const isKept = () => page.evaluate(async () => {
    const files = ["./", "worker-train.js", "models/tictactoe/mage/mage.json", "models/kuhn/base/mage.json"];
    return (await Promise.all(files.map((file) => caches.match(file)))).every(Boolean);
  });
  for (let waits = 0; !(await isKept()); waits++) {
    assert.ok(waits < 600);
    await page.waitForTimeout(200);
  }
  const faults = [(response) => response.writeHead(503).end(), (response) => response.writeHead(200).write("<"), null];
  for (const [seed, fault] of faults.entries()) {
    fault ? (gone.fault = fault) : gone.unplug();
    await page.goto(`${gone.url}?seed=${seed}#tictactoe/play`);
    assert.equal(await playEpisode(page, (cells) => cells.first()), "Start episode 2");
  }
  await page.evaluate(() => (location.hash = "kuhn/train"));
  await button(page.panel, "Step").first().click();
  await page.getByText("1 of 200 updates").waitFor();
  assert.deepEqual(page.problems, []);
});

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`every other view is sound on a ${name} screen`, async () => {
    const page = await site.visit("?seed=1#kuhn/play", screen);
    const plays = ["kuhn", "tictactoe", "sokoban", "household", "shop", "treasure", "tools"].map((game) => `${game}/play`);
    for (const place of [...plays, "kuhn/watch", "kuhn/evaluate", "kuhn/results", "lesson", "sokoban/design", "sokoban/lab"]) {
      await page.evaluate((hash) => (location.hash = hash), place);
      await page.locator(`.tabs [aria-current][href="#${place}"]`).waitFor();
      await page.waitForLoadState("networkidle");
      await assertSound(page);
    }
  });
}
