// Makes the README's recording: a real game of the story, by a visitor who bets and calls with K alone.
import { writeFileSync } from "node:fs";

import gifenc from "gifenc";
import { PNG } from "pngjs";

import { button } from "./checks.js";
import { carefully, openSite } from "./site.js";

const viewport = { width: 1000, height: 640 };
const CLEAR = 255;
const site = await openSite();
const page = await site.visit("?seed=1#story", { viewport, reducedMotion: "reduce" });
const frames = [];

/** Adds a frame, unless nothing has changed. */
async function shoot(delay) {
  const { data } = PNG.sync.read(await page.screenshot());
  if (frames.at(-1)?.data.equals(data)) frames.at(-1).delay = Math.max(delay, frames.at(-1).delay);
  else frames.push({ data, delay });
}

const [moves, next, end] = ['.move[aria-disabled="false"]', ".prompt button", ".outcome h2"].map((part) => page.panel.locator(part));
await moves.first().waitFor();
await page.getByText("CPU · WebAssembly").waitFor();
await shoot(1800);
await page.evaluate(() => scrollTo(0, document.querySelector(".opening").offsetTop - 16));
while (await end.isHidden()) {
  await shoot((await page.panel.locator(".writing").count()) ? 130 : 260);
  if (await moves.first().isVisible()) await shoot(400).then(() => carefully(page)(moves).click());
  if (await next.filter({ hasText: "Start" }).isVisible()) await shoot(2400).then(() => next.click());
}
await shoot(1200);
await button(page, "Continue").dispatchEvent("click");
await page.getByText("With its notes it ends at").waitFor();
await page.locator(".chapter h2").last().evaluate((heading) => heading.scrollIntoView());
await shoot(4500);
await site.close();

// One palette serves all frames, and each holds only the pixels that differ from the one before.
const palette = gifenc.quantize(new Uint8Array(Buffer.concat([frames[0], frames.at(-2), frames.at(-1)].map(({ data }) => data))), CLEAR);
const gif = gifenc.GIFEncoder();
let before;
for (const { data, delay } of frames) {
  const pixels = gifenc.applyPalette(new Uint8Array(data), palette);
  const changed = pixels.map((colour, at) => (colour === before?.[at] ? CLEAR : colour));
  const options = { delay, dispose: 1, transparent: true, transparentIndex: CLEAR };
  gif.writeFrame(changed, viewport.width, viewport.height, before ? options : { ...options, palette: [...palette, ...Array(256 - palette.length).fill([0, 0, 0])] });
  before = pixels;
}
gif.finish();
writeFileSync(process.argv[2], gif.bytes());
