// A seeded random walk of clicks, edits, reloads and second tabs over every tab of every game.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { button } from "./checks.js";
import { SEEDED_RANDOM, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const SEED = Number(process.env.MAGE_TEST_WALK ?? 1);
const ACTIONS = 7;
let state = (SEED * 2654435761) % 2147483647;
const below = (count) => (state = (state * 48271) % 2147483647) % count;

/** Uses controls of the panel on show at random, some of them twice in a row. It runs in the page. */
async function useControls([seed, count]) {
  const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
  // Reset erases a run on purpose. The others open a dialog or reach another host.
  const spared = /^(Reset|Download|Export|Save|Print)$/;
  let used = 0;
  for (let action = 0; action < count; action++) {
    const all = document.querySelectorAll(".panel:not([hidden]) :is(button, select, textarea, summary, input:not([type=file])), .undo button");
    const usable = [...all].filter((it) => it.offsetParent && !it.matches(":disabled, [aria-disabled=true]") && !spared.test(it.textContent));
    const control = usable[below(usable.length || 1)];
    if (control?.matches("select")) control.selectedIndex = below(control.length);
    else if (control?.matches("[type=range]")) control.value = below(5) / 4;
    else if (control?.matches("textarea, input:not([type=checkbox])")) control.value = control.value.slice(0, below(90)) + ["", "é<b>", "\n"][below(3)];
    else for (let times = below(2); control && times >= 0; times--) control.click();
    for (const type of ["input", "change"]) control?.dispatchEvent(new Event(type, { bubbles: true }));
    used += Boolean(control);
    await new Promise((resolve) => setTimeout(resolve, [0, 0, 300, 900][below(4)]));
  }
  return used;
}

const storedRuns = (page) =>
  page.evaluate(() => Object.fromEntries(Object.entries(localStorage).filter(([key]) => key.includes("/train/")).map(([key, log]) => [key, JSON.parse(log).updates.length])));

test(`a random walk with seed ${SEED} meets no panic and no console error, and loses no run`, async (t) => {
  const first = await site.visit("#kuhn/train", { before: SEEDED_RANDOM });
  const run = (page) => page.getByRole("region", { name: "Run A" });
  await button(run(first), "Train").click();
  await run(first).getByText(/^[3-9] of 200 updates/).waitFor();
  const pages = [first, await site.beside(first, "#kuhn/play")];

  const links = (menu) => pages[1].locator(`${menu} a`).evaluateAll((all) => all.map((it) => it.hash.slice(1).split("/")));
  const [games, tabs] = [await links(".segments"), await links(".tabs")];
  const places = tabs.flatMap(([name, tab]) => (tab ? games.map(([game]) => `${game}/${tab}`) : [name]));
  assert.ok(places.length >= 72);
  let [runs, used] = [await storedRuns(first), 0];
  while (places.length) {
    const [[place], at] = [places.splice(below(places.length), 1), below(2)];
    await pages[at].bringToFront();
    await pages[at].evaluate((place) => (location.hash = place), place);
    await pages[at].locator(`.tabs [aria-current][href="#${place}"]`).waitFor();
    used += await pages[at].evaluate(useControls, [1 + below(1e9), ACTIONS]);
    assert.deepEqual(pages.flatMap((page) => page.problems), [], place);
    assert.equal(await pages[at].locator(".crash, .failure").count(), 0, place);

    // A reload also ends whatever the walk has left running in this tab.
    if (place.endsWith("train") || !below(5)) await pages[at].reload();
    else if (!below(12)) pages[at] = await pages[at].close().then(() => site.beside(pages[1 - at], `#${place}`));
    const now = await storedRuns(pages[at]);
    // A reload may cost the one update whose checkpoint was being written.
    for (const [key, updates] of Object.entries(runs)) assert.ok(now[key] >= updates - 1, `${key} fell from ${updates} to ${now[key]} in ${place}`);
    runs = now;
  }
  t.diagnostic(`${used} controls were used`);
  assert.ok(used > 250);

  await pages[1].close();
  await pages[0].goto(`${site.url}?again#kuhn/train`);
  const done = Number.parseInt(await run(pages[0]).locator(".meter").innerText());
  await button(run(pages[0]), "Step").click();
  await button(run(pages[0]), "Train").waitFor();
  assert.ok(done >= 3 && Number.parseInt(await run(pages[0]).locator(".meter").innerText()) >= done);
  assert.equal(await run(pages[0]).getByRole("alert").count(), 0);
});
