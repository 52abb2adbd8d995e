// Links that must give the same meta-episode in every browser and on every device.
import { readFileSync } from "node:fs";

import { evaluate, scratch } from "./command.js";

/** The first trial of `mage eval` as a link, with the notes and the scores that the command played. */
export function linkOfTrial(game, { episodes, hands }) {
  const path = scratch("linked.jsonl");
  evaluate(`--game ${game} --trials 1 --episodes ${episodes}${hands ? ` --hands ${hands}` : ""} --transcripts`, path);
  const { replay, rewards, episodes: played } = JSON.parse(readFileSync(path));
  return {
    link: `#${game}/lab?seed=${replay.luck}&seat=${replay.seat}&episodes=${episodes}&hands=${replay.rules.hands}&v=2`,
    notes: played.flatMap(({ reflection }) => reflection?.text ?? []),
    scores: rewards.map((reward) => Number(reward.toFixed(2)) + 0),
  };
}

export const LINKED = [["kuhn", { episodes: 3 }], ["rps", { episodes: 3, hands: 20 }], ["treasure", { episodes: 3 }]];
