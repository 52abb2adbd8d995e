// The `mage` command, and a folder for its files.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { ROOT } from "./site.js";

const folder = mkdtempSync(join(tmpdir(), "mage-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export const scratch = (name) => join(folder, name);

/** `cargo xtask` names the binary that it has built. */
export function evaluate(flags, ...paths) {
  const [program, ...words] = process.env.MAGE ? [process.env.MAGE] : ["cargo", "--quiet", "mage"];
  return JSON.parse(execFileSync(program, [...words, "eval", "--json", ...flags.split(" "), ...paths], { cwd: ROOT }));
}
