// Designing an opponent, and training in the tab.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { SCREENS, assertSound, button, download } from "./checks.js";
import { evaluate, scratch } from "./command.js";
import { ROOT, number, openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);

const tiles = async (page) => (await page.panel.locator(".figures dd").allInnerTexts()).map(number);

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`an opponent is designed with sliders and as a file on a ${name} screen`, async () => {
    const page = await site.visit("#kuhn/design", screen);
    for (const card of "JQK") {
      await page.getByLabel(`Bets with ${card}`).fill("0");
      await page.getByLabel(`Calls with ${card}`).fill("1");
    }
    await page.getByText("best +0.333").waitFor();
    await page.getByText("200 of 200 trials").waitFor();
    const [ceiling, score] = await tiles(page);
    const file = await download(page, button(page, "Save"), scratch("opponent.toml"));
    const report = evaluate("--game kuhn --trials 200 --opponent", file);
    assert.equal(ceiling, 0.333);
    assert.ok(Math.abs(score - (report.ceiling - report.episodes[2].regret.mean)) < 0.005, `${score}`);
    await assertSound(page);

    writeFileSync(file, '\ufeffGAME = "Kuhn"\r\nbet = { j = 1, q = 1, k = 1 }\r\ncall = { j = 0, q = 0.35, k = 1 }\r\n', "utf16le");
    await page.getByLabel("Open…").setInputFiles(file);
    await page.panel.getByText("35%").waitFor();
    writeFileSync(file, 'game = "<b>chess</b>"');
    await page.getByLabel("Open…").setInputFiles(file);
    assert.match(await page.panel.getByRole("alert").innerText(), /"<b>chess<\/b>".*Your opponent is as it was/);
    await page.getByRole("link", { name: "Meet it in the lab" }).click();
    await page.getByText("Against opponent.toml").waitFor();
  });
}

test("two runs are stepped, kept and compared", async () => {
  const page = await site.visit("?seed=1&hands=1#kuhn/train", SCREENS.narrow);
  const [a, b] = ["Run A", "Run B"].map((name) => page.getByRole("region", { name }));
  await b.getByLabel("Reward").selectOption("cumulative");
  await b.getByLabel("Groups").selectOption("mixed groups");
  for (const run of [a, b]) await button(run, "Step").click();
  for (const run of [a, b]) await run.getByText("1 of 200 updates").waitFor();
  assert.ok(await b.getByLabel("Reward").isDisabled());
  await button(a, "Train").click();
  await a.getByText(/updates: from/).waitFor();
  await button(a, "Pause").click();
  const paused = await a.locator(".meter").innerText();
  const tests = await page.getByRole("img", { name: /^Both tests/ }).getAttribute("aria-label");
  assert.match(tests, /Run A: (\S+), \S+\. Run B: \1\./);
  assert.match(await a.locator(".sample").innerText(), /^With its notes \S+, and with them blanked \S+ chips per hand.*I saw:/is);
  assert.match(await a.locator(".chart").textContent(), /floor \+0\.125.*With its notesNotes blanked/);
  await assertSound(page);

  await page.reload();
  assert.equal(await a.locator(".meter").innerText(), paused);
  assert.equal(await b.getByLabel("Reward").inputValue(), "cumulative");
  await button(a, "Step").click();
  await a.getByText(`${number(paused) + 1} of 200 updates`).waitFor();
  await button(a, "Train").waitFor();

  const files = [];
  for (const run of [a, b]) files.push(await download(page, button(run, "Download"), scratch(`${files.length}.tar`)));
  const [trained, base] = [["--model", files[0]], ["--method", "reflexion"]].map((flags) => evaluate("--game kuhn --trials 300", ...flags));
  assert.equal(trained.method, "mage");
  assert.notDeepEqual(trained.episodes, base.episodes);
  assert.notDeepEqual(...files.map((file) => readFileSync(file).subarray(-20_000)));

  await button(a, "Play against it").click();
  await page.getByText(/The agent in Kuhn poker is now run A, after \d+ updates/).waitFor();
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.match(await page.panel.locator(".odds").first().innerText(), / \d\d?%/, "the shipped agent is sure of this move");
  assert.deepEqual(page.problems, []);
});

test("a run that was paused and reloaded ends as one that was not", async () => {
  const page = await site.visit("#kuhn/train");
  const [a, b] = ["Run A", "Run B"].map((name) => page.getByRole("region", { name }));
  await b.getByLabel("Opponents").selectOption("population");
  const step = async (run, to) => {
    await button(run, "Step").click();
    await run.getByText(`${to} of 200 updates`).waitFor();
    await button(run, "Train").waitFor();
  };
  await step(a, 1);
  await page.reload();
  for (const [run, to] of [[a, 2], [b, 1], [b, 2]]) await step(run, to);
  const hash = async (run) => readFileSync(await download(page, button(run, "Download"), scratch("run.tar")), "latin1").match(/weights_sha256": "\w+/)[0];
  assert.equal(await hash(a), await hash(b));
});

test("the sliders of tic-tac-toe keep the rest of the file", async () => {
  const page = await site.visit("#tictactoe/design");
  await page.getByLabel("Blocks a win").fill("0.25");
  const file = await page.panel.locator("textarea").inputValue();
  assert.equal(file, readFileSync(`${ROOT}/samples/opponents/tictactoe.toml`, "utf8").replace("0.5", "0.25"));
  await page.panel.locator(".figures dd").first().waitFor();
  const typed = '# Mine é\nGAME = "tictactoe"\nWin = 0.123\nblock = 1 # always\n';
  await page.panel.locator("textarea").fill(typed);
  await page.getByLabel("Blocks a win").fill("0.5");
  assert.equal(await page.panel.locator("textarea").inputValue(), typed.replace("= 1 ", "= 0.50 "));

  // The file is the same in every tab, and is kept.
  await page.getByRole("link", { name: "Watch" }).click();
  await page.reload();
  await page.panel.getByLabel("Opponent").first().selectOption("your own…");
  assert.equal(await page.panel.locator("textarea").inputValue(), typed.replace("= 1 ", "= 0.50 "));
  assert.deepEqual(page.problems, []);
});
