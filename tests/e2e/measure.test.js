// The Watch and Evaluate tabs.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { evaluate } from "./command.js";
import { number, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const button = (page, name) => page.panel.getByRole("button", { name, exact: true });
const means = async (chart) =>
  [...(await chart.getAttribute("aria-label")).matchAll(/: ([^:]*\d)\./g)].map(([, list]) => list.split(", ").map(number));

test("Step makes one move, and Pause holds", async () => {
  const page = await site.visit("?seed=1#tictactoe/watch", { hurry: false });
  const marks = page.panel.locator(".cell svg");
  for (const count of [1, 2, 3]) {
    await button(page, "Step").click();
    await marks.nth(count - 1).waitFor();
    assert.equal(await marks.count(), count);
  }
  await page.panel.getByLabel("Speed").selectOption("fast");
  await button(page, "Play").click();
  await page.panel.locator(".stamp").first().waitFor();
  await button(page, "Pause").click();
  await page.waitForTimeout(1500);
  const paused = await page.panel.innerHTML();
  await page.waitForTimeout(1500);
  assert.equal(await page.panel.innerHTML(), paused);
  assert.deepEqual(page.problems, []);
});

test("beside the base model, the trained agent meets the same cards and is surer of its moves", async () => {
  const page = await site.visit("?seed=1#kuhn/watch");
  await page.panel.getByLabel("Beside the base model").check();
  await page.panel.getByLabel("Speed").selectOption("flat out");
  await button(page, "Play").click();
  await page.waitForFunction(() => Number(document.querySelector(".trial").textContent) > 15);
  await button(page, "Pause").click();

  const cards = await page.panel
    .locator(".side")
    .evaluateAll((sides) => sides.map((side) => [...side.querySelectorAll(".pip")].map((pip) => pip.textContent)));
  assert.equal(cards.length, 2);
  assert.deepEqual(cards[0], cards[1]);
  const [trained, base] = await means(page.panel.getByRole("img", { name: /^Policy entropy/ }));
  assert.equal(trained.length, 3);
  assert.ok(trained[2] < base[2], `${trained} against ${base}`);
  assert.match(await page.panel.locator(".chart").first().textContent(), /floor \+0\.125.*ceiling \+0\.325/);
  assert.deepEqual(page.problems, []);
});

for (const game of ["kuhn", "tictactoe"]) {
  test(`Evaluate gives the figures of the command that it shows, in ${game}`, async () => {
    const page = await site.visit(`#${game}/evaluate`);
    await page.panel.getByLabel("Trials").selectOption("100");
    await button(page, "Run").click();
    await page.panel.getByText("100 of 100 trials").waitFor();

    const command = (await page.panel.locator("pre").innerText()).replace("mage eval ", "");
    const control = (await page.panel.locator(".control code").first().textContent()).match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ""));
    for (const [column, flags] of [[], ["--intervene", "blank"], ["--intervene", "swap"], control].entries()) {
      const shown = await page.panel.locator(`.scores td:nth-of-type(${column + 1})`).allInnerTexts();
      // Rounding differs between the two, which can tip one sampled token, and so one trial of 100.
      evaluate(command, ...flags).episodes.forEach(({ mean }, episode) =>
        assert.ok(Math.abs(number(shown[episode]) - mean) <= 0.0205, `${flags}: ${shown} against ${mean}`),
      );
    }
    assert.equal(await page.panel.locator(".chart circle").count(), 12);
    assert.deepEqual(page.problems, []);
  });
}

test("Stop keeps what has been measured", async () => {
  const page = await site.visit("#kuhn/evaluate");
  await page.panel.getByLabel("Trials").selectOption("2,000");
  await button(page, "Run").click();
  await page.panel.getByText(/^[1-9]\d* of 2000 trials/).waitFor();
  await button(page, "Stop").click();
  const stopped = await page.panel.locator(".meter").innerText();
  await page.waitForTimeout(2500);
  assert.equal(await page.panel.locator(".meter").innerText(), stopped);
  assert.equal(await page.panel.locator(".chart circle").count(), 12);
});

test("an opponent file is checked as it is typed, and its text stays text", async () => {
  const page = await site.visit("#kuhn/watch");
  await page.panel.getByLabel("Opponent").first().selectOption("your own…");
  const file = page.panel.locator("textarea");
  await file.fill('game = "<img src=x>"');
  assert.match(await page.panel.getByRole("alert").innerText(), /game = "<img src=x>", but the game is "kuhn"/);
  await file.fill('game = "kuhn"\nbet = { J = 2, Q = 0, K = 1 }');
  assert.match(await page.panel.getByRole("alert").innerText(), /line 2, column 13: 2 is not a chance/);
  // This one never bets and always calls, and the best response to that wins a third of a chip.
  await file.fill('game = "kuhn"\nbet = { J = 0, Q = 0, K = 0 }\ncall = { J = 1, Q = 1, K = 1 }');
  await page.panel.getByText("best +0.333").waitFor();
  assert.deepEqual(page.problems, []);
});
