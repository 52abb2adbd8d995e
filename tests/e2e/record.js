// Makes the README's recording: a real game of the story's opening, by a scripted visitor who mostly goes round
// rock, paper and scissors.
import { writeFileSync } from "node:fs";

import gifenc from "gifenc";
import { PNG } from "pngjs";

import { button } from "./checks.js";
import { openSite } from "./site.js";

const viewport = { width: 1000, height: 680 };
const CLEAR = 255;
const site = await openSite();
const page = await site.visit("?seed=1#story", { viewport, hurry: false, reducedMotion: "reduce" });
const frames = [];

/** Adds a frame, unless nothing has changed. */
async function shoot(delay) {
  const { data } = PNG.sync.read(await page.screenshot());
  if (frames.at(-1)?.data.equals(data)) frames.at(-1).delay = Math.max(delay, frames.at(-1).delay);
  else frames.push({ data, delay });
}

const [moves, next] = ['.move[aria-disabled="false"]', ".prompt button"].map((part) => page.panel.locator(part));
await moves.first().waitFor();
await shoot(1800);
for (let [episode, thrown] = [1, 0]; episode <= 3; episode++) {
  for (let round = 1; round <= 20; round++) {
    await moves.nth((thrown = (thrown + (round % 7 ? 1 : 0)) % 3)).click();
    await page.panel.locator(".forecast .thrown").waitFor();
    await shoot(episode === 1 && round < 5 ? 600 : 130);
  }
  while (await next.isHidden()) await shoot(200);
  if (episode < 3) await page.panel.locator(".note").nth(episode - 1).getByText("Measured:").waitFor();
  await shoot(episode < 3 ? 2800 : 900);
  await next.click();
}
await button(page, "Continue").waitFor();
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
