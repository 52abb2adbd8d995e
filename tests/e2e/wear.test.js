// Long and rough use.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { button } from "./checks.js";
import { openSite, playEpisode } from "./site.js";
import { heldAfter } from "./weight.js";

const site = await openSite();
after(site.close);

test("eight hundred more meta-episodes leave the tab holding no more than it did", async (t) => {
  // The worker's memory grows in a few early steps, to fit the longest notes, so the count starts after those.
  const { page, held } = await heldAfter(site, [500, 1300]);
  t.diagnostic(JSON.stringify(held));
  // Each limit allows less than one node, one listener, or 700 bytes for each meta-episode in between.
  for (const [what, slack] of Object.entries({ nodes: 200, listeners: 20, heap: 2 ** 19, page: 2 ** 17, worker: 2 ** 19 })) {
    assert.ok(held[1][what] - held[0][what] <= slack, `${what}: ${JSON.stringify(held)}`);
  }
  assert.deepEqual(page.problems, []);
});

test("two tabs each keep to their own game", async () => {
  const first = await site.visit("?seed=1&hands=1#kuhn/play");
  const second = await site.beside(first, "?seed=2&hands=1#kuhn/play");
  for (const onward of ["Start episode 2", "Start episode 3", "Play again"]) {
    for (const page of [first, second]) {
      assert.equal(await playEpisode(page), onward);
      if (onward !== "Play again") await button(page, onward).click();
    }
  }
  const seen = (page) => page.panel.locator(".track b, .lines").allTextContents();
  const together = await seen(first);
  assert.deepEqual([...first.problems, ...second.problems], []);

  const alone = await site.visit("?seed=1&hands=1#kuhn/play");
  while ((await playEpisode(alone)) !== "Play again") await alone.panel.locator(".prompt button").click();
  assert.deepEqual(await seen(alone), together);
});

test("a reload keeps each tab's own game, and a new tab opens the one that changed last", async () => {
  const address = "?hands=1#kuhn/play";
  const notes = async (page) => {
    await page.panel.locator('.move[aria-disabled="false"], .prompt button').first().waitFor();
    return page.panel.locator(".note:not(.empty)").count();
  };
  const idle = await site.visit(address);
  await playEpisode(idle);
  const busy = await site.beside(idle, address);
  await playEpisode(busy);
  await idle.reload();
  assert.equal(await notes(idle), 1);
  assert.equal(await notes(await site.beside(idle, address)), 2);
});

test("a run trains in one tab at a time, and another takes it up where it was left", async () => {
  const first = await site.visit("#kuhn/train");
  const second = await site.beside(first, "#kuhn/train");
  const [here, there] = [first, second].map((page) => page.getByRole("region", { name: "Run A" }));
  await here.getByLabel("Opponents").selectOption({ index: 1 });
  await button(here, "Train").click();
  await here.getByText(/^[2-9] of 200 updates/).waitFor();
  await button(there, "Step").click();
  assert.match(await there.getByRole("alert").innerText(), /Another tab is training this run/);

  await button(there, "Reset").click();
  assert.match(await there.getByRole("alert").innerText(), /Another tab is training this run/);

  await button(here, "Pause").click();
  const done = Number.parseInt(await here.getByText(/of 200 updates/).innerText());
  await button(there, "Step").click();
  await there.getByText(new RegExp(`^${done + 1} of 200 updates`)).waitFor();
  await button(there, "Train").waitFor();
  // The first tab follows, and goes on from there and not from its own checkpoint.
  await here.getByText(new RegExp(`^${done + 1} of 200 updates`)).waitFor();
  await button(here, "Step").click();
  await there.getByText(new RegExp(`^${done + 2} of 200 updates`)).waitFor();
  assert.equal(await there.getByLabel("Opponents").inputValue(), await here.getByLabel("Opponents").inputValue());
  assert.deepEqual([...first.problems, ...second.problems], []);
});
