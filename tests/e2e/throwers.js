// Scripted visitors for the story's rock-paper-scissors.

/** Each is a function from its own earlier throws, the agent's and a random number to a throw: 0, 1 or 2. */
export const THROWERS = {
  random: (mine, theirs, random) => Math.floor(3 * random()),
  cycler: (mine) => mine.length % 3,
  // These two have habits of people's that no training shows, and throw at random a third of the time.
  gambler: (mine, theirs, random) => {
    if (random() < 1 / 3) return Math.floor(3 * random());
    return [0, 1, 2].sort((a, b) => mine.lastIndexOf(a) - mine.lastIndexOf(b))[0];
  },
  doubler: (mine, theirs, random) => {
    if (random() < 1 / 3 || mine.length < 2) return Math.floor(3 * random());
    return mine.at(-1) === mine.at(-2) ? (mine.at(-1) + 1 + Math.floor(2 * random())) % 3 : mine.at(-1);
  },
};

/** A script that plays the opening to its verdict, from inside the page. It gives the verdict, and both sides' throws. */
export const playOpening = (thrower, seed) => `(async () => {
  let state = (${seed} * 2654435761) % 2147483646 + 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const [choose, mine, theirs] = [${THROWERS[thrower]}, [], []];
  const find = (selector) => document.querySelector(".chapter.first " + selector);
  const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
  while (!find(".outcome:not([hidden]) h2")) {
    if (find('.move[aria-disabled="false"]')) {
      mine.push(choose(mine, theirs, random));
      find(".moves").children[mine.at(-1)].click();
      await pause();
      theirs.push(["rock", "paper", "scissors"].findIndex((name) => find(".hand").getAttribute("aria-label").endsWith(name)));
    } else {
      find(".prompt button")?.click();
      await pause();
    }
  }
  return { verdict: find(".outcome h2").textContent, text: find(".outcome p").textContent, mine, theirs };
})()`;

/** The agent's payoff in each throw. */
export const payoffs = ({ mine, theirs }) => mine.map((thrown, at) => [0, 1, -1][(theirs[at] - thrown + 3) % 3]);
