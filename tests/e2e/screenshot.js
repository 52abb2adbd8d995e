// Takes the README's picture: a real game, by a visitor who always bets and calls.
import { openSite, playEpisode } from "./site.js";

const site = await openSite();
const page = await site.visit("?seed=1#kuhn/play", { viewport: { width: 1120, height: 886 }, deviceScaleFactor: 1.5 });
for (const _ of [1, 2]) {
  await playEpisode(page);
  await page.panel.locator(".prompt button").click();
}
const bet = page.panel.locator('.move[aria-disabled="false"]').last();
const lastHand = page.panel.getByText("Hand 6 of 6");
while (await bet.waitFor().then(() => lastHand.isHidden())) await bet.click();
await page.mouse.move(0, 0);
await page.screenshot({ path: process.argv[2], animations: "disabled" });
await site.close();
