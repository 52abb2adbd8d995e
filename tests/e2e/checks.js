// What every view has to pass.
import assert from "node:assert/strict";

import axe from "axe-core";

export const SCREENS = {
  wide: { viewport: { width: 1200, height: 900 } },
  narrow: { viewport: { width: 360, height: 640 }, hasTouch: true, colorScheme: "dark", reducedMotion: "reduce" },
};

/** Asserts that axe-core finds nothing serious, that nothing overflows sideways, and that there has been no error. */
export async function assertSound(page) {
  await page.evaluate(axe.source);
  const findings = await page.evaluate(async () => {
    const ends = document.getAnimations().filter((it) => it.effect.getComputedTiming().endTime < Infinity);
    await Promise.allSettled(ends.map((it) => it.finished));
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
  });
  assert.deepEqual(findings, []);
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= page.viewportSize().width, "it spills over");
  assert.deepEqual(page.problems, []);
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** Clicks, and gives the path of the file that is saved. */
export async function download(page, trigger, path) {
  const [file] = await Promise.all([page.waitForEvent("download"), trigger.click()]);
  await file.saveAs(path);
  return path;
}
