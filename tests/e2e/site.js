// Opens the site in Chromium.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { chromium } from "playwright-core";

import { ROOT, serveSite } from "./server.js";
import { withWorkers } from "./workers.js";

export { ROOT };
const FLAGS = readFileSync(join(ROOT, "tests/chromium-flags.txt"), "utf8").trim().split("\n");

/** A script that cuts to a tenth the pauses that let a visitor follow a game. */
export const HURRY = `{
  const plain = setTimeout;
  self.setTimeout = (callback, delay, ...rest) => plain(callback, delay / 10, ...rest);
}`;

/** A script to run `before` the page, so that its own choice of seeds is the same each time. */
export const SEEDED_RANDOM = `{
  let state = 20;
  Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;
}`;

/** Without `webgpu`, the browser has no WebGPU adapter at all. */
export async function openSite({ webgpu = false, flags = [] } = {}) {
  const site = await serveSite();
  const args = webgpu ? FLAGS : [...FLAGS.filter((flag) => !flag.includes("webgpu")), "--disable-gpu"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: [...args, ...flags] });

  /** `page.problems` gathers uncaught errors, console errors and requests to other hosts. */
  const open = async (context, address) => {
    const [page, url] = [await context.newPage(), new URL(address, site.url)];
    page.setDefaultTimeout(Number(process.env.MAGE_TEST_TIMEOUT ?? (webgpu ? 600_000 : 120_000)));
    page.problems = [];
    page.on("pageerror", (error) => page.problems.push(error.message));
    page.on("console", (line) => line.type() === "error" && page.problems.push(line.text()));
    page.on("request", (request) => request.url().replace("blob:", "").startsWith(url.origin) || page.problems.push(request.url()));
    await page.goto(url.href);
    page.panel = page.locator(".panel:not([hidden])");
    return page;
  };
  /** Opens a page as a first-time visitor, with empty storage. The script `before` runs before the page. */
  site.visit = async (address, { before, hurry = true, ...options } = {}) => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    site.requests.length = 0;
    const context = await browser.newContext({ viewport: { width: 1200, height: 900 }, serviceWorkers: "block", ...options });
    if (hurry) await context.addInitScript(HURRY);
    if (before) await context.addInitScript(before);
    return open(context, address);
  };
  /** Opens a page in another tab of the same visitor. */
  site.beside = (page, address) => open(page.context(), address);
  /** A page of the site that runs nothing, from which to start workers. */
  site.bare = async () => {
    site.tamper["index.html"] = () => "<!doctype html>";
    const page = await site.visit("");
    delete site.tamper["index.html"];
    return withWorkers(page);
  };
  site.close = async () => {
    await browser.close();
    site.unplug();
  };
  return site;
}

/**
 * Clicks until the episode is over, and gives the text of the button that then appears. `choose` picks
 * among the moves that are open.
 */
export async function playEpisode(page, choose = (moves) => moves.last()) {
  const match = page.panel.locator(".match").last();
  const moves = match.locator(':is(.move, .cell, .text-board .command)[aria-disabled="false"]');
  const onward = match.locator(".prompt button");
  for (;;) {
    await moves.or(onward).first().waitFor();
    if (await onward.isVisible()) return onward.innerText();
    await choose(moves).click();
  }
}

/** A `choose` for Kuhn poker: it bets and calls with K alone. */
export const carefully = (page) => (moves) => ({
  click: async () => ((await page.panel.locator(".other .card").innerText()) === "K" ? moves.last() : moves.first()).click(),
});

export async function playMetaEpisode(page, choose) {
  while ((await playEpisode(page, choose)) !== "Play again") {
    await page.panel.locator(".prompt button").click();
  }
}

export const number = (text) => Number.parseFloat(text.replace("−", "-"));
