// The front page.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { assertSound, button } from "./checks.js";
import { carefully, number, openSite, playEpisode } from "./site.js";
import { payoffs, playOpening } from "./throwers.js";

const site = await openSite();
after(site.close);

const figures = async (passage) => (await passage.locator("strong").allInnerTexts()).map(number);

async function playPoker(page, choose) {
  const chapter = page.panel.locator(".poker");
  for (const onward of ["Start episode 2", "Start episode 3", "What happened?"]) {
    assert.equal(await playEpisode(page, choose), onward);
    await button(chapter, onward).click();
  }
  const scores = (await chapter.locator(".track b").allInnerTexts()).map(number);
  return { scores, outcome: await chapter.locator(".outcome h2").innerText() };
}

test("a visitor with a habit is read, and the words that changed the agent's play are marked", async () => {
  const page = await site.visit("?seed=1#story");
  const played = await page.evaluate(playOpening("cycler", 1));
  assert.equal(played.verdict, "It read you");
  const [won, lost] = [1, -1].map((payoff) => payoffs(played).filter((it) => it === payoff).length);
  assert.match(played.text, new RegExp(`Of 60 throws it won ${won} and lost ${lost}\\.`));
  const first = page.panel.locator(".note").first();
  await first.getByText("Measured:").waitFor();
  assert.match((await first.locator("mark").allTextContents()).join(), /moved up/);
  assert.doesNotMatch((await first.locator("mark").allTextContents()).join(), /I will/);
  await assertSound(page);
  assert.deepEqual(site.requests.filter((name) => name.includes("kuhn")), []);
});

test("a random visitor is never said to have been read, and is mostly told that they looked random", async () => {
  const verdicts = [];
  for (let seed = 1; seed <= 4; seed++) {
    const page = await site.visit(`?seed=${seed}#story`);
    verdicts.push((await page.evaluate(playOpening("random", seed))).verdict);
  }
  assert.ok(!verdicts.includes("It read you") && verdicts.filter((it) => it === "You looked random").length >= 3, `${verdicts}`);
});

test("the story is walked to the sandbox by a careful player", async () => {
  const page = await site.visit("?seed=17794352909565806985&hands=4#story");
  await page.evaluate(playOpening("cycler", 1));
  await button(page, "Continue").click();
  const { scores } = await playPoker(page, carefully(page));

  await button(page, "Continue").click();
  const chapter = page.panel.locator(".chapter").last();
  await chapter.getByText("With its notes it ends at").waitFor();
  // No habit is invented, so the script is the careful player, from whom the most that can be won is a quarter.
  const habits = await chapter.locator("tbody td").allInnerTexts();
  habits.forEach((shown, at) => assert.ok([at % 3 === 2 ? "100%" : "0%", "not seen"].includes(shown), `${habits}`));
  assert.ok(habits.includes("not seen"), `${habits}`);
  await chapter.getByText("best +0.250").waitFor();
  assert.match(await chapter.locator(".moral").innerText(), /the difference is all in the words/);
  const [kept, erased] = await figures(chapter.locator(".moral"));
  assert.ok(kept > erased + 0.1 && kept <= 0.25, `${kept} and ${erased}`);

  await button(page, "Continue").click();
  await chapter.getByText("Why it bothers to write").waitFor();
  const pay = async () => (await chapter.locator(".signed b").allInnerTexts()).map(number);
  assert.deepEqual(await pay(), [scores[0], scores[1] - scores[0], scores[2] - scores[1], scores[2]]);
  await chapter.getByLabel("Episode 1").fill("-2");
  assert.deepEqual(await pay(), [-2, scores[1] + 2, scores[2] - scores[1], scores[2]]);

  await button(page, "Continue").click();
  await chapter.getByText("No single way to play suits everyone").waitFor();
  await chapter.getByLabel("The specialist’s one opponent").selectOption("station");
  // The best response to one who never bets and always calls wins a third of a chip.
  assert.equal(await chapter.locator(".chosen .signed b").first().innerText(), "+0.33");
  await chapter.locator(".beside .signed").nth(2).waitFor();
  assert.match(await chapter.locator("tfoot").innerText(), /on average.*blanked.*swapped.*untrained/s);

  await button(page, "Continue").click();
  await chapter.getByText("Your turn").waitFor();
  await page.reload();
  await chapter.getByText("Your turn").waitFor();
  await button(page, "Start the story again").click();
  assert.equal(await page.panel.locator(".chapter").count(), 1);
  await button(page, "Undo").click();
  assert.deepEqual((await page.panel.locator(".poker .track b").allInnerTexts()).map(number), scores);
  await page.getByText("No single way to play suits everyone").waitFor();
  await assertSound(page);
  await page.getByRole("link", { name: /^Rewrite its memory/ }).click();
  await page.panel.getByRole("heading", { name: "Memory surgery" }).waitFor();
  assert.equal(await page.evaluate(() => scrollY), 0);
});

test("the story says what happened at poker, whoever wins", async () => {
  const seen = new Set();
  for (let seed = 1; !(seen.has("You beat it") && seen.size > 1); seed++) {
    assert.ok(seed < 12, [...seen].join());
    const page = await site.visit(`?seed=${seed}&hands=1#story/poker`);
    await page.panel.locator(".poker").waitFor();
    const { scores: [first, , last], outcome } = await playPoker(page, (moves) => moves.last());
    const won = last > first ? "It got the better of you" : "It won, but it did not improve";
    assert.equal(outcome, last < 0 ? "You beat it" : won);
    seen.add(outcome);
  }
});

test("the bare address is the story's, and it is played by keyboard alone", async () => {
  const page = await site.visit("");
  const focused = () => page.evaluate(() => document.activeElement.textContent.trim());
  await page.panel.locator('.move[aria-disabled="false"]').first().waitFor();
  for (let presses = 0; (await focused()) !== "paper"; presses++) {
    assert.ok(presses < 20);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await page.panel.locator(".forecast .thrown").waitFor();
  assert.equal(await focused(), "paper");
});
