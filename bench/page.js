// `cargo xtask bench-page`: measures what three minutes of training in the browser teach, whether the page stays
// responsive meanwhile, and what the story's opening makes of scripted visitors.
import { button, download } from "../tests/e2e/checks.js";
import { evaluate, scratch } from "../tests/e2e/command.js";
import { openSite } from "../tests/e2e/site.js";
import { payoffs, playOpening } from "../tests/e2e/throwers.js";

const MINUTES = 3;
const MATCHES = { random: 60, gambler: 15, doubler: 15 };
const site = await openSite();
const page = await site.visit("?seed=1#kuhn/watch", { hurry: false });
await page.getByText("CPU · WebAssembly").waitFor();

/** Describes the main thread's long tasks during `work`. The browser reports only those of over 50 ms. */
async function longTasks(work) {
  await page.evaluate(() => {
    window.tasks = [];
    window.watch = new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration)));
    watch.observe({ type: "longtask" });
  });
  await work();
  const tasks = await page.evaluate(() => (watch.disconnect(), tasks));
  return tasks.length ? `${tasks.length}, the longest ${Math.max(...tasks)} ms` : "none";
}

/** The milliseconds from a click to the last change in the page, within the three seconds after it. */
const stopping = (control) =>
  control.evaluate(async (control) => {
    const clicked = performance.now();
    let changed = clicked;
    const changes = { subtree: true, childList: true, characterData: true, attributes: true };
    new MutationObserver(() => (changed = performance.now())).observe(document.querySelector("main"), changes);
    control.click();
    await new Promise((resolve) => setTimeout(resolve, 3000));
    return Math.round(changed - clicked);
  });

const rows = [];
async function measure(name, [start, stop], seconds) {
  await button(page.panel, start).first().waitFor();
  await page.waitForTimeout(1000);
  const tasks = await longTasks(async () => {
    await button(page.panel, start).first().click();
    await page.waitForTimeout(1000 * seconds);
  });
  const running = button(page.panel, stop);
  rows.push(`| ${name} | ${seconds} | ${tasks} | ${(await running.isVisible()) ? await stopping(running) : "it had ended"} |`);
}

await page.panel.getByLabel("Speed").selectOption("flat out");
await measure("Watch, flat out", ["Play", "Pause"], 15);
await page.evaluate(() => (location.hash = "kuhn/evaluate"));
await page.panel.getByLabel("Trials").selectOption("2,000");
await measure("Evaluate", ["Run", "Stop"], 15);
await page.evaluate(() => (location.hash = "kuhn/train"));
await measure("Train", ["Train", "Pause"], 60 * MINUTES);

const updates = await page.panel.locator(".meter").first().innerText();
const model = await download(page, button(page.panel, "Download").first(), scratch("run.tar"));
console.log(`| work | seconds | main-thread tasks over 50 ms | ms to stop |\n| --- | --: | --- | --: |\n${rows.join("\n")}\n`);
console.log(`After ${MINUTES} minutes, ${updates}. The last episode against the pool, over 5,000 test trials:`);
const players = {
  "the base model": ["--method", "reflexion"],
  "the run": ["--model", model],
  "the run, notes blanked": ["--model", model, "--intervene", "blank"],
  "the run, notes swapped": ["--model", model, "--intervene", "swap"],
};
for (const [name, flags] of Object.entries(players)) {
  const { episodes, floor } = evaluate("--game kuhn --trials 5000", ...flags);
  console.log(`  ${name}: ${episodes[2].mean.toFixed(3)} ± ${episodes[2].stderr.toFixed(3)} (floor ${floor.toFixed(3)})`);
}

console.log("\nThe story's opening, with the agent's points per throw over throws 21 to 60:");
for (const [thrower, count] of Object.entries(MATCHES)) {
  const [verdicts, scores] = [{}, []];
  for (let seed = 1001; seed <= 1000 + count; seed++) {
    const played = await (await site.visit(`?seed=${seed}#story`)).evaluate(playOpening(thrower, seed));
    verdicts[played.verdict] = (verdicts[played.verdict] ?? 0) + 1;
    scores.push(payoffs(played).slice(20).reduce((a, b) => a + b) / 40);
  }
  const mean = scores.reduce((a, b) => a + b) / count;
  const stderr = Math.sqrt(scores.reduce((sum, it) => sum + (it - mean) ** 2, 0) / (count - 1) / count);
  console.log(`  ${thrower}, ${count} matches: ${mean.toFixed(3)} ± ${stderr.toFixed(3)}; ${JSON.stringify(verdicts)}`);
}
await site.close();
