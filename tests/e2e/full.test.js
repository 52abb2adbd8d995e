// The full model: pretrained weights from the hub, with the site's adapter. A small random model and its adapter stand in
// for both, except in the last test, which needs SmolLM2's folder in MAGE_TEST_PRETRAINED.
import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import { SCREENS, assertSound, button } from "./checks.js";
import { evaluate, run, scratch } from "./command.js";
import { ROOT, number, openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);
afterEach(() => ([site.tamper, site.mounts] = [{}, {}]));

const HUB = "https://huggingface.co/someone/chat/resolve/main/";
const HEADERS = { "access-control-allow-origin": "*", "access-control-expose-headers": "etag", etag: '"1"' };
const LAB = "?seed=1&hands=1&episodes=2#kuhn/lab";
const withBase = (base) => (bytes) => JSON.stringify({ ...JSON.parse(bytes), base_model_name_or_path: base });

/** Answers the page's requests to the hub with the sample chat model. `page.asked` lists the files. */
async function visitWithStandIns(address, screen) {
  site.mounts["full-model"] = join(ROOT, "samples/adapter");
  site.tamper["full-model/adapter_config.json"] = withBase("someone/chat");
  const page = await site.visit(address, screen);
  page.asked = [];
  await page.route((url) => url.protocol === "https:", (route) => {
    const name = route.request().url().replace(HUB, "");
    const [path, headers] = [join(ROOT, "samples/chat", name), HEADERS];
    if (route.request().method() === "GET") page.asked.push(name);
    return route.fulfill(existsSync(path) ? { path, headers } : { status: 404, headers });
  });
  return page;
}

/** Writes `note` in the lab, and gives the chance, in percent, that the agent then opens with a bet on J. */
async function chanceToBluff(page, note) {
  await page.panel.getByLabel("The note, as text").fill(note);
  await page.panel.locator('.strategy[aria-busy="true"]').waitFor();
  await page.panel.locator('.strategy[aria-busy="false"]').getByText("Your edit").waitFor();
  return number(await page.panel.locator(".strategy tbody td:nth-of-type(3)").first().textContent());
}

/** The same chance, from the command. */
function nativeChanceToBluff(folder, note) {
  const { temperature } = JSON.parse(readFileSync(join(folder, "mage.json")));
  const labelled = `[[notes]]\ntext = "${note}"\nsituation = "I hold J and go first."\nmove = "I bet."`;
  writeFileSync(scratch("notes.toml"), `format = 1\ngame = "kuhn"\n${labelled}`);
  const flags = `--model ${folder} --temperature ${temperature} --json`;
  return 100 * JSON.parse(run(`notes ${scratch("notes.toml")} ${flags}`)).notes[0].with;
}

test("the full model is fetched only on request, and reads a visitor's note as its int8 export does", async () => {
  const page = await visitWithStandIns(LAB, SCREENS.narrow);
  await page.panel.locator(".strategy tbody").waitFor();
  await assertSound(page);
  assert.ok(!site.requests.some((name) => name.startsWith("full-model")));
  await button(page, "Load the full model").click();
  assert.match(await page.locator(".own-banner").innerText(), /The agent in Kuhn poker is now the full model\./);
  assert.ok(await page.locator(".full-model").isHidden());

  run(`export samples/adapter --out ${scratch("int8")}`);
  const note = "A total pushover, so push!";
  const [shown, expected] = [await chanceToBluff(page, note), nativeChanceToBluff(scratch("int8"), note)];
  assert.ok(Math.abs(shown - expected) <= 0.51, `${shown} against ${expected}`);

  await button(page, "Put ours back").click();
  page.asked.length = 0;
  await button(page, "Load the full model").click();
  await page.locator(".own-banner").waitFor();
  assert.ok(page.asked.includes("config.json") && !page.asked.some((name) => name.endsWith(".safetensors")));
});

test("a damaged adapter is refused, and the game goes on with the shipped agent", async () => {
  const page = await visitWithStandIns("?seed=1&hands=1#kuhn/play");
  site.tamper["full-model/adapter_model.safetensors"] = (bytes) => bytes.subarray(0, 999);
  await button(page, "Load the full model").click();
  assert.match(await page.locator(".full-model").getByRole("alert").innerText(), /adapter_model\.safetensors.*999 bytes/);
  assert.equal(await playEpisode(page), "Start episode 2");
});

const pretrained = process.env.MAGE_TEST_PRETRAINED;
const TRIALS = Number(process.env.MAGE_TEST_TRIALS ?? 8);
test("SmolLM2 with our adapter plays in Chromium as its int8 export does", { skip: !pretrained && "cargo xtask test peers" }, async (t) => {
  site.mounts.pretrained = pretrained;
  site.tamper["full-model/adapter_config.json"] = withBase("./pretrained/");
  const page = await site.visit(LAB);
  page.setDefaultTimeout(600_000);
  await button(page, "Load the full model").click();
  await page.locator(".own-banner").waitFor();
  assert.ok((await chanceToBluff(page, "They fold all the time, so bluff.")) > 80);
  assert.ok((await chanceToBluff(page, "They call every bet, so do not bluff.")) < 20);

  const files = [
    ...readdirSync(pretrained).map((name) => [name, `pretrained/${name}`]),
    ...readdirSync(join(ROOT, "public/full-model")).map((name) => [`adapter/${name}`, `full-model/${name}`]),
  ];
  const played = await (await site.bare()).evaluate(async ([files, end]) => {
    const worker = new Worker("worker.js?device=train");
    const next = () => new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data.body)));
    const ask = (body) => (worker.postMessage({ id: 1, body }), next());
    await next();
    await ask({ Open: new Map(await Promise.all(files.map(async ([name, url]) => [name, await (await fetch(url)).blob()]))) });
    const evaluation = { opponent: { Named: "pool" }, rules: {}, seats: "both", split: "test", seed: 0 };
    const reply = await ask({ Evaluate: { model: "own/kuhn", game: "kuhn", evaluation, trials: { start: 0, end } } });
    if (!reply.Played) throw new Error(JSON.stringify(reply));
    return reply.Played.map((episodes) => episodes.map(({ text }) => text));
  }, [files, TRIALS]);

  run(`export public/full-model --out ${scratch("full")}`);
  evaluate(`--game kuhn --trials ${TRIALS} --model`, scratch("full"), "--transcripts", scratch("full.jsonl"));
  const lines = readFileSync(scratch("full.jsonl"), "utf8").trim().split("\n");
  const native = lines.map((line) => JSON.parse(line).episodes.map(({ text }) => text));
  const same = played.filter((texts, trial) => texts.join() === native[trial].join()).length;
  t.diagnostic(`${same} of ${TRIALS} trials are the same, move for move`);
  // Rounding differs between the two, which can tip a sampled move.
  assert.ok(same >= 0.75 * TRIALS);
});
