// The page in Firefox or, with MAGE_TEST_BROWSER=webkit, in WebKit.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";

import { LINKED, linkOfTrial } from "./links.js";
import { serveSite } from "./server.js";
import { HURRY, number } from "./site.js";
import { playOpening } from "./throwers.js";
import { openBrowser } from "./webdriver.js";

const name = process.env.MAGE_TEST_BROWSER ?? "firefox";
const [site, browser] = [await serveSite(), await openBrowser(name)];
after(() => browser.close().finally(site.unplug));

// WebDriver cannot run a script before the page, so this goes in front of the page's own.
const WATCH = `self.problems = [];
  addEventListener("error", (event) => problems.push(event.message));
  addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
  console.error = (...words) => problems.push(words.join(" "));`;
site.tamper["crash.js"] = (code) => HURRY + WATCH + code;
const assertNoProblems = async () => assert.deepEqual(await browser.evaluate("self.problems ?? []"), []);
afterEach(assertNoProblems);

const PANEL = ".panel:not([hidden])";
const click = (selector, text) => browser.click(`${PANEL} ${selector}`, text);
const find = (selector, text) => browser.find(`${PANEL} ${selector}`, text);
const texts = (selector) => browser.texts(`${PANEL} ${selector}`);

async function open(address) {
  await assertNoProblems();
  await browser.goto("about:blank");
  await browser.goto(site.url + address);
}

/** Plays the match in `within` to its end, and gives the text of the button there. */
async function playMatch(within = "") {
  for (;;) {
    await click(`${within} :is([aria-disabled="false"], .prompt button)`, /^(?!What happened|Play again)/).catch((error) => {
      // The page may have moved on between finding a control and clicking it.
      if (!/stale element/.test(error.message)) throw error;
    });
    await find(`${within} :is([aria-disabled="false"], .prompt button)`);
    const [end] = (await texts(`${within} .prompt button`)).filter((text) => !text.startsWith("Start"));
    if (end) return end;
  }
}

test(`in ${name}, the story is walked to the sandbox`, async () => {
  await open("?seed=1#story");
  // WebKit's driver gives up on a script that runs for seconds, so this one is not waited for.
  await browser.evaluate(`void ${playOpening("cycler", 1)}`);
  await find(".outcome h2", /^It read you$/);
  await find(".note mark", /moved up/);
  await click(".onward button");
  await playMatch(".poker");
  await click(".poker .prompt button");
  for (const moral of [/With its notes it ends at/, /the pay adds up/, /On average the specialist/]) {
    await click(".onward button");
    await find(".moral", moral);
  }
  await click(".onward button");
  await find("h2", /Your turn/);
});

test(`in ${name}, a game is played in each tab`, async () => {
  await open("?seed=1&episodes=2#tictactoe/play");
  assert.equal(await playMatch(), "Play again");
  const tab = (label) => browser.click(".tabs a", new RegExp(`^${label}$`));
  await open("?seed=1&episodes=2&hands=2#kuhn/watch");
  await click("button", /^Play$/);
  await find(".trial", /^[2-9]/);
  await tab("Lab");
  await click("button", /^Delete$/);
  await click("button", /^Replay/);
  await find(".edit", /^Erased/);
  await tab("Design");
  await find(".meter", /200 of 200/);
  await tab("Train");
  await click("button", /^Step$/);
  await find(".meter", /^1 of 200/);
  await click("button", /^Play against it/);
  await browser.find(".own-banner", /run A, after 1 updates/);
  assert.equal(await playMatch(), "Play again");
  await browser.click("button", /Put ours back/);
  await tab("Evaluate");
  await click("button", /^Run$/);
  await find(".meter", /^[1-9]\d+ of 500/);
  await tab("Results");
  await find(".verdict", /Holds/);
  await tab("Lesson");
  await find(".lesson h3");
  await open("?seed=1#household/play");
  await click(".yours .tile");
  await click(".agents .prompt button");
  await find(".agents .prompt", /^It did/);
});

test(`in ${name}, a link gives the meta-episode that the command played`, async () => {
  for (const { link, notes, scores } of LINKED.map((trial) => linkOfTrial(...trial))) {
    await open(link);
    await find("h2", /Look inside/);
    assert.deepEqual([await texts(".note:not(.empty) .lines"), (await texts(".episodes b")).map(number)], [notes, scores]);
  }
});

test(`in ${name}, the site works with its server gone`, async () => {
  await open("");
  const files = JSON.stringify(["./", "worker-games.js", "models/leduc/mage/mage.json"]);
  await browser.until(`Promise.all(${files}.map((file) => caches.match(file))).then((all) => all.every(Boolean) && !!navigator.serviceWorker.controller)`);
  site.unplug();
  await open("?seed=1&episodes=2&hands=1#leduc/play");
  assert.equal(await playMatch(), "Play again");
});
