// The boards of the benchmark games: rock-paper-scissors, Leduc poker and ALFWorld's sample room.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { SCREENS, assertSound, button } from "./checks.js";
import { evaluate, run, scratch } from "./command.js";
import { number, openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);

const PHONE = SCREENS.narrow;
const THROWS = ["rock", "paper", "scissors"];
const texts = (page, selector) => page.panel.locator(selector).allTextContents();
const labels = (page, selector) => page.panel.locator(selector).evaluateAll((all) => all.map((it) => it.ariaLabel));

async function assertOnFirstScreen(page, selector) {
  const { y, height } = await page.panel.locator(selector).boundingBox();
  assert.ok(y + height <= page.viewportSize().height, `${selector} ends at ${y + height}`);
}

/** Plays one trial with the command, and gives its transcript. */
function transcriptOf(flags) {
  evaluate(`${flags} --trials 1 --transcripts`, scratch("trial.jsonl"));
  return JSON.parse(readFileSync(scratch("trial.jsonl")));
}

/** Follows "Open in the lab" as another visitor, who has nothing stored. */
async function followLink(page) {
  const link = await page.getByRole("link", { name: "Open in the lab" }).getAttribute("href");
  const lab = await site.visit(link, PHONE);
  await lab.getByRole("heading", { name: "Look inside" }).waitFor();
  return lab;
}

async function importInLab(page, transcript) {
  writeFileSync(scratch("import.jsonl"), JSON.stringify(transcript));
  await page.panel.getByLabel("Import").setInputFiles(scratch("import.jsonl"));
  await page.getByText("Recorded: these moves and notes come from the file.").waitFor();
}

test("in rock-paper-scissors each throw reveals what `mage play` threw and expected", async () => {
  const mine = Array.from({ length: 22 }, (_, at) => THROWS[at % 4 === 3 ? 1 : 0]);
  const terminal = run("play --game rps --hands 20 --seed 1", { input: mine.join("\n") + "\n" });
  const rounds = [...terminal.matchAll(/expected (\w+)\.\nThrow \d+: your \w+ meets the agent's (\w+)/g)];
  assert.equal(rounds.length, mine.length);

  const page = await site.visit("?seed=1#rps/play", PHONE);
  const open = page.panel.locator('.move[aria-disabled="false"]');
  await open.first().waitFor();
  await assertOnFirstScreen(page, ".moves");
  // The agent has committed, but the page holds neither its throw nor its expectation.
  assert.deepEqual(await labels(page, ".hand"), ["Agent: no throw yet", "You: no throw yet"]);
  assert.doesNotMatch(await page.panel.locator(".felt").textContent(), /%/);

  for (const [at, [, expected, thrown]] of rounds.entries()) {
    if (at === 20) await button(page, "Start episode 2").click();
    await open.filter({ hasText: mine[at] }).click();
    await page.panel.locator(".forecast .thrown").waitFor();
    assert.deepEqual(await labels(page, ".hand"), [`Agent: ${thrown}`, `You: ${mine[at]}`]);
    const chances = (await texts(page, ".forecast .odds")).map((text) => number(text.split(" ")[1]));
    const most = Math.max(...chances);
    assert.equal(chances[THROWS.indexOf(expected)], most, `throw ${at + 1}: ${chances}`);
    const heading = most > 45 ? `It expected ${expected}.` : "It had no clear expectation.";
    if (most !== 45) assert.deepEqual(await texts(page, ".forecast p"), [heading]);
  }
  assert.deepEqual(site.requests.filter((name) => name.includes("worker-games")), []);
  await assertSound(page);

  const shown = async (page) => {
    await page.panel.locator(".forecast .thrown").waitFor();
    return [await labels(page, ".strip span"), await texts(page, ".forecast")];
  };
  const before = await shown(page);
  assert.equal(before[0].length, 2);
  await page.reload();
  assert.deepEqual(await shown(page), before);
  assert.deepEqual(await shown(await followLink(page)), before);
});

test("the lab marks a running note's false claims, and an edit of a later note changes the odds", async () => {
  writeFileSync(scratch("rock.toml"), 'game = "rps"\nbias = { rock = 1, paper = 0, scissors = 0 }');
  const transcript = transcriptOf(`--game rps --hands 4 --opponent ${scratch("rock.toml")}`);
  transcript.episodes[1].reflection.text =
    "I saw:\nThey nearly always threw rock.\nThey often moved up.\nMy plan:\nI will decide as I go.";
  const page = await site.visit("?hands=2#rps/lab");
  await importInLab(page, transcript);
  assert.deepEqual(await page.panel.locator(".note").last().locator("u").allTextContents(), ["They often moved up."]);

  await button(page, "Note 2").click();
  await page.panel.getByLabel("The note, as text").fill("I saw:\nThey nearly always threw paper.\nMy plan:\nI will decide as I go.");
  await page.panel.locator(".changes .moved").first().waitFor({ timeout: 20_000 });
  await assertSound(page);
});

test("a slider adds its line to an opponent file, and can mend what it has broken", async () => {
  const page = await site.visit("?hands=1&episodes=1#rps/design");
  const file = page.panel.locator("textarea");
  await file.fill('game = "rps"');
  for (const name of THROWS) await page.getByLabel(`Likes ${name}`).fill("0");
  assert.match(await page.panel.getByRole("alert").innerText(), /bias needs a chance above 0/);
  await page.getByLabel("Likes paper").fill("1");
  assert.equal(await file.inputValue(), 'game = "rps"\nbias = { rock = 0.00, paper = 1.00, scissors = 0.00 }\n');
  await page.getByText("200 of 200 trials").waitFor();
  assert.deepEqual(await texts(page, ".figures dt"), ["The agent’s last episode"]);
  assert.deepEqual(page.problems, []);
});

test("in Leduc poker the board is hidden until the second round, and the pot goes to the better hand", async () => {
  const page = await site.visit("?seed=1&episodes=1#leduc/play", PHONE);
  await page.panel.locator('.move[aria-disabled="false"]').first().waitFor();
  await assertOnFirstScreen(page, ".moves");
  assert.deepEqual((await labels(page, ".card")).slice(0, 2), ["Agent: a hidden card", "The board: a hidden card"]);
  assert.deepEqual(await texts(page, '.move[aria-disabled="false"], .total'), ["Pot: 2", "check", "bet"]);

  await playEpisode(page, (moves) => moves.filter({ hasText: /check|call/ }));
  const ledger = (page) => page.panel.locator(".ledger tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  const rows = await ledger(page);
  assert.equal(rows.length, 6);
  // The visitor never bets, so the agent has no reason to fold, and each stake follows from its bets.
  for (const [, agent, you, board, , won] of rows) {
    const strength = (card) => (card === board ? 3 : "JQK".indexOf(card));
    assert.equal(Math.sign(number(won)) + 0, Math.sign(strength(agent) - strength(you)), `${rows}`);
  }
  const [first, second] = rows.at(-1)[4].match(/bet|check/g);
  const pot = 2 * (1 + 2 * (first === "bet") + 4 * (second === "bet"));
  assert.deepEqual(await texts(page, ".total"), [`Pot: ${pot}`]);
  await assertSound(page);
  assert.deepEqual(await ledger(await followLink(page)), rows);
});

test("ALFWorld's sample kitchen has a tile for each receptacle, and marks what was searched", async () => {
  const page = await site.visit("?seed=1&episodes=2#alfworld/play", PHONE);
  const [yours, agents] = [".yours", ".agents"].map((side) => page.panel.locator(side));
  assert.match(await yours.locator(".plan").innerText(), /^Our own sample kitchen/);
  const places = transcriptOf("--game alfworld --opponent sample --scripted random").episodes[0].moves[0].legal;
  const tiles = await yours.locator('.tile[aria-disabled="false"]').evaluateAll((tiles) => tiles.map((tile) => `\n> ${tile.dataset.command},`));
  assert.deepEqual(tiles.sort(), places.filter((command) => command.includes("go to")));

  await yours.locator('[data-command="go to fridge 1"]').click();
  assert.equal(await yours.locator(".marks i").count(), 0);
  await button(yours, "open").click();
  const hasFound = / I see /.test(await yours.locator(".last").innerText());
  assert.deepEqual(await labels(page, ".yours .here .marks i"), [`episode 1 found ${hasFound ? "something" : "nothing"}`]);
  assert.equal(await yours.locator(".budget").innerText(), "8 of 10 turns left");

  await button(agents, "Let the agent try").click();
  await agents.getByText(/^It did/).waitFor();
  assert.match(await agents.locator(".last").innerText(), /\d+% likely/);
  await assertSound(page);

  const before = await texts(page, ".transcript");
  await page.reload();
  await agents.getByText(/^It did/).waitFor();
  assert.deepEqual(await texts(page, ".transcript"), before);
  const lab = await followLink(page);
  assert.deepEqual(await texts(lab, ".reading .transcript"), before.slice(1));
  assert.equal((await texts(lab, "small.clipped"))[0], "At the start");
});

for (const game of ["rps", "leduc", "alfworld"]) {
  test(`Evaluate gives the figures of the command that it shows, in ${game}`, async () => {
    const page = await site.visit(`?episodes=1&hands=2#${game}/evaluate`);
    await page.panel.getByLabel("Trials").selectOption("100");
    await button(page, "Run").click();
    await page.panel.getByText("100 of 100 trials").waitFor();
    assert.deepEqual((await texts(page, ".scores thead th")).slice(1), ["Memory kept", "Blanked", "Swapped", "Untrained"]);
    const command = (await page.panel.locator("pre").innerText()).replace("mage eval ", "");
    const [shown] = await texts(page, ".scores td");
    const { mean } = evaluate(command).episodes[0];
    // Rounding differs between the two, which can tip one trial of the 100.
    assert.ok(Math.abs(number(shown) / (shown.includes("%") ? 100 : 1) - mean) <= 0.0205, `${shown} against ${mean}`);
    assert.deepEqual(page.problems, []);
  });
}
