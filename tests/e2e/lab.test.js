// The lab: the memory editor, the step inspector, links and files.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { SCREENS, assertSound, button, download } from "./checks.js";
import { evaluate, scratch } from "./command.js";
import { LINKED, linkOfTrial } from "./links.js";
import { ROOT, SEEDED_RANDOM, number, openSite } from "./site.js";

const site = await openSite();
after(site.close);

const LINK = "#kuhn/lab?opponent=station&seed=7&v=1";
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const texts = (page, selector) => page.panel.locator(selector).allTextContents();
const note = (page) => page.panel.getByLabel("The note, as text");
const game = (page) => texts(page, ".episodes b, .lines, .edit");
const cards = (page) => texts(page, ".ledger .pip");

/** Waits until the panels have their answers from the model. */
async function settled(page) {
  await page.panel.locator(".answer tbody tr").first().waitFor();
  await page.waitForTimeout(50);
  await page.waitForFunction(() => !document.querySelector('.panel:not([hidden]) [aria-busy="true"]'));
  return page;
}

/** A column of the strategy table. */
async function column(page, name) {
  const at = (await texts(page, ".strategy thead th")).map((text) => text.replace("\u00ad", "")).indexOf(name);
  assert.ok(at >= 0, name);
  return texts(page, `.strategy tbody td:nth-of-type(${at + 1})`);
}

async function importFile(page, contents) {
  writeFileSync(scratch("game.jsonl"), contents);
  await page.panel.getByLabel("Import").setInputFiles(scratch("game.jsonl"));
}

test("in a link of format 1, a tutor's note is edited, deleted, swapped and replayed", async () => {
  const page = await settled(await site.visit(LINK, SCREENS.narrow));
  const own = await note(page).inputValue();
  // Against one who never bets and always calls: never bluff, always bet K. Nothing else matters.
  assert.deepEqual((await column(page, "Best reply")).slice(0, 7), ["0%", "either", "100%", "0%", "either", "100%", "either"]);
  assert.deepEqual((await column(page, "Equilibrium")).slice(3, 9), ["33%", "0%", "100%", "0%", "33%", "100%"]);
  assert.ok(number((await column(page, "Note 1"))[3]) < 20);

  const bluff = page.panel.locator(".phrase", { hasText: "I will not bluff with J" }).locator("select");
  await bluff.selectOption("I will bluff with J");
  await settled(page);
  assert.equal(await note(page).inputValue(), own.replace("will not bluff", "will bluff"));
  assert.ok(number((await column(page, "Your edit"))[3]) > 80);
  assert.match((await texts(page, ".changes .moved")).join(), /I hold J/);
  await assertSound(page);

  await button(page, "Delete").click();
  await settled(page);
  assert.deepEqual(await column(page, "Your edit"), await column(page, "No note"));
  await button(page, "Swap").click();
  await page.getByText("The agent wrote this one against conservative.").waitFor();
  await page.panel.locator(".palette summary").click();
  await button(page, "Delete").click();
  await button(page.panel.locator(".palette"), "They").click();
  await note(page).pressSequentially(" yodel");
  await page.getByText("Not among the phrases that this model knows: “yodel”").waitFor();

  await page.panel.locator(".episodes button").nth(1).click();
  const [dealt, before] = [await cards(page), await game(page)];
  await note(page).fill(own.replace("will not bluff", "will bluff"));
  await button(page, "Replay with the same luck").click();
  await page.getByText("Replaced. It remembers this instead").waitFor();
  await settled(page);
  await page.panel.locator(".episodes button").nth(1).click();
  assert.deepEqual(await cards(page), dealt);
  assert.ok(number((await game(page))[1]) < number(before[1]), "bluffing one who always calls costs chips");
  await assertSound(page);

  const [edited, link] = [await game(page), new URL(page.url()).hash];
  assert.match(link, /opponent=station&seed=7&note1=They/);
  assert.deepEqual(await game(await settled(await site.visit(link))), edited);
});

for (const [name, screen] of Object.entries(SCREENS)) {
  test(`changing a rule of the plan changes that move, on a ${name} screen`, async () => {
    const page = await settled(await site.visit(LINK.replace("v=1", "v=2"), screen));
    assert.equal(await page.panel.locator(".tutored").count(), 0);
    const [own, rule] = [await note(page).inputValue(), "When I hold K and they check:"];
    assert.ok(own.includes(`${rule} I bet.`), own);
    assert.ok(number((await column(page, "Note 1"))[5]) > 90);

    await page.panel.locator(".phrase", { has: page.locator(`span:text-is("${rule}")`) }).locator("xpath=following::select[1]").selectOption("I check.");
    await page.panel.getByRole("columnheader", { name: "Your edit" }).waitFor();
    await settled(page);
    assert.equal(await note(page).inputValue(), own.replace(`${rule} I bet.`, `${rule} I check.`));
    assert.ok(number((await column(page, "Your edit"))[5]) < 20);
    await assertSound(page);

    await button(page, "Replay with the same luck").click();
    await page.getByText("Replaced. It remembers this instead").waitFor();
    const [edited, link] = [await game(await settled(page)), new URL(page.url()).hash];
    assert.match(link, /note1=I\+saw.*&v=2$/);
    assert.deepEqual(await game(await settled(await site.visit(link))), edited);
  });
}

test("a link that stops in the middle of a hand opens, and opens again after a reload", async () => {
  const page = await site.visit("#kuhn/lab?opponent=you&seed=11&seat=second&moves=111111.1&note1=&v=1");
  await page.getByText(/Against you.*Your move\./).waitFor();
  await settled(page);
  await page.reload();
  await page.getByText("This game is played by an earlier agent").waitFor();
  await settled(page);
  assert.deepEqual(page.problems, []);
});

test("each step's reward, return and advantage, and its tokens, are shown", async () => {
  const page = await settled(await site.visit(LINK));
  await page.panel.locator(".steps td:last-child:not(:empty)").first().waitFor();
  const [line] = readFileSync(await download(page, button(page, "Export"), scratch("out.jsonl")), "utf8").split("\n");
  const { rewards, episodes } = JSON.parse(line);
  const near = (found, expected) => {
    assert.equal(found.length, expected.length);
    found.forEach((text, at) => assert.ok(Math.abs(number(text) - expected[at]) < 0.00501, `${found} against ${expected}`));
  };
  const paid = rewards.map((reward, at) => reward - (rewards[at - 1] ?? 0));
  near((await texts(page, ".steps td:nth-of-type(2)")).filter(Boolean), paid);
  const returns = [];
  for (const [at, { moves, reflection }] of [...episodes.entries()].reverse()) {
    if (reflection) returns.unshift(returns[0]);
    moves.forEach((_, back) => returns.unshift(back ? 0.95 * returns[0] : paid[at] + 0.6 * (returns[0] ?? 0)));
  }
  near(await texts(page, ".steps td:nth-of-type(3)"), returns);
  assert.ok((await texts(page, ".steps td:nth-of-type(4)")).every((text) => Number.isFinite(number(text))));

  assert.equal((await texts(page, ".tokens"))[0], `<|end|>\n${episodes[0].text}\nNote:`);
  assert.equal((await texts(page, ".answer code")).join(""), ` ${episodes[0].reflection.text}<|end|>`);
  await page.panel.locator(".steps button").first().click();
  await settled(page);
  const { probabilities, action } = episodes[0].moves[0];
  assert.deepEqual(await texts(page, ".answer .odds"), [`${Math.round(100 * probabilities[action])}%`]);
});

for (const name of ["kuhn", "tictactoe", "shop"]) {
  test(`a transcript of the command's is imported, and exported as it came, in ${name}`, async () => {
    evaluate(`--game ${name} --trials 2 --intervene blank --transcripts`, scratch("in.jsonl"));
    const lines = readFileSync(scratch("in.jsonl"), "utf8");
    const page = await settled(await site.visit(`#${name}/lab`, SCREENS.narrow));
    await importFile(page, `\ufeff\r\n${lines.replaceAll("\n", "\r\n")}`);
    await page.getByText("Recorded: these moves and notes come from the file.").waitFor();
    await assertSound(await settled(page));
    const exported = readFileSync(await download(page, button(page, "Export"), scratch("out.jsonl")), "utf8");
    assert.deepEqual(JSON.parse(exported), JSON.parse(lines.split("\n")[0]));
  });
}

test("markup in a link, a note or a file stays text", async () => {
  const page = await settled(await site.visit(`#kuhn/lab?seed=7&note1=${encodeURIComponent(MARKUP)}&v=1`));
  assert.ok((await texts(page, ".edit"))[0].endsWith(MARKUP));
  const transcript = JSON.parse(readFileSync(await download(page, button(page, "Export"), scratch("out.jsonl"))));
  transcript.episodes[1].reflection.text = MARKUP;
  await importFile(page, JSON.stringify(transcript, null, 2));
  await page.panel.locator(".lines", { hasText: MARKUP }).waitFor();
  // The first sample has no seed.
  await importFile(page, readFileSync(`${ROOT}/samples/transcripts.jsonl`, "utf8").replace("They called with J.", "<b>bold</b>"));
  await page.panel.locator(".bare", { hasText: "Note: <b>bold</b>" }).waitFor();
  await page.evaluate((markup) => (location.hash = `kuhn/lab?opponent=${encodeURIComponent(markup)}&v=1`), "<b>bold</b>");
  await page.panel.getByRole("alert").filter({ hasText: '"<b>bold</b>"' }).waitFor();
  assert.equal(await page.locator("img, b:text-is('bold')").count(), 0);
  assert.deepEqual(page.problems, []);
});

test("a damaged or oversized link or file gets a message, and the open game stays", async () => {
  const page = await settled(await site.visit(LINK));
  const open = await game(page);
  const line = readFileSync(await download(page, button(page, "Export"), scratch("out.jsonl")), "utf8");
  const follow = (query) => () => page.evaluate((query) => (location.hash = `kuhn/lab?${query}`), query);
  for (const [harm, message] of [
    [follow("opponent=station&se"), "it has been cut short"],
    [follow("seed=x&v=1"), 'seed: "x" is not a whole number'],
    [follow("episodes=99&v=1"), "the page shows 1 to 8"],
    [follow("note3=x&v=1"), "it changes note 3"],
    [follow("seed=1&v=3"), 'its format is "3"'],
    [follow(`note1=${"x".repeat(1001)}&v=1`), "over the limit of 1000 characters"],
    [follow(`file=${"x".repeat(99_000)}&v=1`), "over the limit of 16384 characters"],
    [() => importFile(page, line.slice(0, 900)), "it is not a transcript"],
    [() => importFile(page, ""), "it is empty"],
    [() => importFile(page, line.replace('"luck":"7"', '"luck":"8"')), "not ones that its seed leads to"],
    [() => importFile(page, line.replace('"game":"kuhn"', '"game":"shop"')), 'it is of the game "shop"'],
    [() => importFile(page, `{"opponent":"${"x".repeat(3e6)}"}`), "over the limit of 1 MiB"],
  ]) {
    await harm();
    await page.panel.getByRole("alert").filter({ hasText: message }).waitFor({ timeout: 20_000 });
    assert.deepEqual(await game(page), open);
  }
  assert.equal(new URL(page.url()).hash, LINK);
  await page.goto(page.url().replace(/#.*/, "?again#kuhn/lab?seed=x"));
  await page.panel.getByRole("alert").waitFor();
  assert.deepEqual(await game(await settled(page)), open);
  assert.deepEqual(page.problems, []);
});

test("the samples of a link and of a saved game open", async () => {
  let page;
  for (const [sample, start] of [["format-2/link.txt", /^I saw:/], ["link.txt", /^They /]]) {
    page = await settled(await site.visit(readFileSync(`${ROOT}/samples/${sample}`, "utf8").trim()));
    assert.deepEqual(await texts(page, ".edit"), ["Erased. It remembers nothing of this episode."]);
    assert.match((await texts(page, ".lines"))[1], start);
  }
  await importFile(page, readFileSync(`${ROOT}/samples/replay.jsonl`));
  await page.getByText("Recorded: these moves and notes come from the file.").waitFor();
});

test("the lab opens on a case where the note matters, with advantages that are not all zero", async () => {
  for (const game of ["kuhn", "treasure"]) {
    const page = await settled(await site.visit(`#${game}/lab`, { before: SEEDED_RANDOM }));
    assert.match(await page.panel.locator(".measured h3").innerText(), /^The note changes [1-9]/);
    await page.panel.getByText("This try ended on").waitFor();
    assert.ok((await texts(page, ".steps td:nth-of-type(4)")).some((text) => number(text) !== 0));
    assert.doesNotMatch((await texts(page, ".clipped")).join(), /Some\(|None|\[/);
  }
});

test("a phrase's share is the change in the moves that leaving it out then makes", async () => {
  const page = await settled(await site.visit("#kuhn/lab?opponent=conservative&seed=3&v=2"));
  const shares = (await texts(page, ".influences .odds")).map(number);
  const most = shares.indexOf(Math.max(...shares));
  await page.panel.locator(".influences button").nth(most).click();
  const heading = page.panel.locator(".measured h3", { hasText: "Your edit" });
  const moves = Number((await heading.innerText()).match(/of its (\d+)/)[1]);
  const odds = (await texts(page, ".changes .odds")).map(number);
  const total = odds.reduce((sum, after, at) => (at % 2 ? sum + Math.abs(after - odds[at - 1]) : sum), 0);
  assert.ok(shares[most] > 5 && Math.abs(total / moves - shares[most]) < 1.5, `${total} / ${moves} against ${shares}`);

  await note(page).fill("x y z ".repeat(150));
  await page.panel.getByText(`At ${moves} of the ${moves} moves it is not read at all.`).waitFor();
});

test("no edit is lost by switching notes, by a reload or by a replay, and a link waits for them", async () => {
  const page = await settled(await site.visit("#kuhn/lab?opponent=station&seed=7&v=2"));
  const edits = ["I saw:\nMy plan:\nI will try something new.", "I saw:\nMy plan:\nI will do the same again."];
  for (const [at, edit] of edits.entries()) {
    await button(page, `Note ${at + 1}`).click();
    await note(page).fill(edit);
  }
  await button(page, "Copy link").click();
  assert.match(await page.panel.getByRole("alert").innerText(), /your edit has not been replayed/);
  await page.reload();
  assert.equal(await note(page).inputValue(), edits[1]);
  const remembered = async () => (await texts(await settled(page), ".edit")).map((text) => text.split("instead: ")[1]);
  await button(page, "Replay with the same luck").click();
  await page.panel.locator(".edit").nth(1).waitFor();
  assert.deepEqual(await remembered(), edits);
  assert.equal(await note(page).inputValue(), edits[1]);
  assert.notEqual(await page.evaluate(() => document.activeElement.tagName), "BODY");

  await button(page, "Note 1").click();
  await button(page, "Restore").click();
  await button(page, "Replay with the same luck").click();
  await page.panel.locator(".edit").nth(1).waitFor({ state: "detached" });
  await page.panel.locator(".edit").waitFor();
  assert.deepEqual(await remembered(), [edits[1]]);
  await button(page, "New meta-episode").click();
  await button(page, "Undo").click();
  await page.panel.locator(".edit").waitFor();
  assert.deepEqual(await remembered(), [edits[1]]);
});

test("a link is copied only if it gives what is on the screen", async () => {
  const page = await settled(await site.visit("#kuhn/lab?seed=1&v=2", { permissions: ["clipboard-write"] }));
  for (const [flags, answer] of [
    ["--protocol retry", /cannot carry this game’s protocol or kind of memory/],
    ["--method reflexion", /this page’s agent plays otherwise/],
    ["--seed 5", /^Link copied/],
  ]) {
    evaluate(`--game kuhn --trials 1 ${flags} --transcripts`, scratch("in.jsonl"));
    const line = readFileSync(scratch("in.jsonl"), "utf8");
    await button(page, "New meta-episode").click();
    await importFile(page, line);
    await page.getByText("Recorded: these moves").waitFor();
    await button(page, "Copy link").click();
    await page.panel.getByText(answer).waitFor({ timeout: 20_000 });
    assert.equal(page.url().includes(`seed=${JSON.parse(line).replay.luck}`), flags === "--seed 5");
  }
});

test("a link gives the meta-episode that the command played", async () => {
  for (const { link, notes, scores } of LINKED.map((trial) => linkOfTrial(...trial))) {
    const page = await settled(await site.visit(link));
    assert.deepEqual([await texts(page, ".note:not(.empty) .lines"), (await texts(page, ".episodes b")).map(number)], [notes, scores]);
  }
});
