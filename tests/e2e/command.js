// The `mage` command, and a folder for its files.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { ROOT } from "./site.js";

const folder = mkdtempSync(join(tmpdir(), "mage-"));
process.on("exit", () => rmSync(folder, { recursive: true, maxRetries: 3 }));

export const scratch = (name) => join(folder, name);

/** `cargo xtask` names the binary that it has built. */
function mage(words, options) {
  const [program, ...first] = process.env.MAGE ? [process.env.MAGE] : ["cargo", "--quiet", "mage"];
  return execFileSync(program, [...first, ...words], { cwd: ROOT, encoding: "utf8", ...options });
}

export const run = (line, options) => mage(line.split(" "), options);

export const evaluate = (flags, ...paths) => JSON.parse(mage(["eval", "--json", ...flags.split(" "), ...paths]));
