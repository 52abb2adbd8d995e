//! All that the story says. `*this*` is stressed, and `{this}` is filled in with a live figure.
//!
//! Nothing here may take for granted that the agent wins: each outcome has its own words.

pub const TITLE: &str = "Can you be random?";
pub const LEAD: &str = "A tiny language model picks its throw first, and takes notes on you.";
pub const SKIP_TO_POKER: &str = "Skip to poker";
pub const SKIP: &str = "Skip to the sandbox";
pub const CONTINUE: &str = "Continue";
pub const READ_ON: &str = "What happened?";
pub const RESTART: &str = "Start the story again";

/// A heading and its paragraph.
pub type Passage = [&'static str; 2];

/// What is said after the first note and after the second.
pub const THROW_CUES: [&str; 2] = [
    "It will forget those throws. This note is all that it keeps.",
    "It has written its note again. This episode counts.",
];
pub const READ: Passage = [
    "It read you",
    "It foresaw your throws far better than chance: a random player would be this predictable in at most \
     one match of a hundred. Of {throws} throws it won *{won}* and lost *{lost}*. Its weights never changed, \
     so it learned you from your last throws and its own note.",
];
pub const UNCLEAR: Passage = [
    "Too close to call",
    "Of {throws} throws it won *{won}* and lost *{lost}*. Luck seldom gives either side a lead of more than \
     {luck}, but its guesses at your throws were not good enough to rule luck out. It cannot claim to know you.",
];
pub const RANDOM: Passage = [
    "You looked random",
    "It found no pattern that it could show to be more than chance. Of {throws} throws it won *{won}* and \
     lost *{lost}*, and a lead of up to {luck} is ordinary luck. If you really were random, nothing could \
     have done better, and any habit in its notes was a coincidence.",
];

pub const POKER: Passage = [
    "Now with hidden cards",
    "Three cards: J, Q and K. You each put in a chip and get one card. *Bet* one more chip, or *check* to pass. \
     Facing a bet, *call* to match it or *fold* to give up. Otherwise the higher card wins. It sees your card \
     only at a showdown, so it must pay to learn about you. Keep to a habit: say, bet or call only with K.",
];
pub const HAND_CUES: [&str; 2] = [
    "This note is all that it keeps. Play the same way again.",
    "Now it counts. Keep your habit, or make its notes wrong.",
];
pub const EXPLOITED: Passage = [
    "It got the better of you",
    "It made *{first}* chips a hand when it knew nothing of you, and *{last}* in the episode that \
     counts. Did it learn you, or was it dealt the better cards? So few hands cannot tell.",
];
pub const WON_ANYWAY: Passage = [
    "It won, but it did not improve",
    "It made *{first}* chips a hand when it knew nothing of you, and *{last}* in the episode that \
     counts. Were its notes useless, or were the cards unkind? So few hands cannot tell.",
];
pub const DREW: Passage = [
    "You held it to a draw",
    "It made *{first}* chips a hand when it knew nothing of you, and *nothing* in the episode that \
     counts. Were you hard to read, or just lucky? So few hands cannot tell.",
];
pub const LOST: Passage = [
    "You beat it",
    "It made *{first}* chips a hand when it knew nothing of you, and *{last}* in the episode that \
     counts. Did you outplay it, or get the better cards? So few hands cannot tell.",
];

pub const MEMORY: Passage = [
    "Take its memory away",
    "So let it play many more. A script now stands in for you, with the habits that you showed. The \
     agent meets it {trials} times with its notes, and {trials} times on the same cards with *every note \
     erased*.",
];
pub const HABITS: [&str; 3] = ["The script", "bets", "calls"];
pub const NOT_SEEN: &str = "not seen";
pub const NOT_SEEN_HINT: &str =
    "Where your choice never came up, the script plays safe: it pays with K alone.";
pub const STAND_INS: [&str; 3] = ["Whom it meets", "Your habits", "A careful player"];
pub const CONDITIONS: [&str; 2] = ["With its notes", "Notes erased"];
pub const MEMORY_CHART: [&str; 2] = ["What it wins", "chips per hand"];
pub const MEASURING: &str = "It is playing them now, on your device…";
pub const NOTES_HELP: &str = "With its notes it ends at *{kept}* chips a hand. Without them it stays at *{erased}*. \
    The weights are the same, so the difference is all in the words that it wrote.";
pub const NOTES_IDLE: &str = "With its notes it ends at *{kept}* chips a hand, and without them at *{erased}*: too \
    near to matter. Against these habits its first guess is already as good as its notes. Try the careful player.";
pub const NOTES_HURT: &str = "With its notes it ends at *{kept}* chips a hand, and without them at *{erased}*. It \
    misreads these habits, and its notes then make it play worse. You have found a blind spot.";
pub const LUCK_REMOVED: &str = "Bars are one standard error. The luck of the cards is taken out, and the dashed line, \
    the most that anyone could win, is solved exactly.";
pub const ERASED_LINK: &str = "Play the same cards again yourself, with its notes erased";

pub const REWARD: Passage = [
    "Why it bothers to write",
    "A script that knows nothing of poker taught it to quote what it saw, to draw a plan by lot, and to keep \
     to that plan. Which plans are good it had to find out. It was paid for its hands, and for *improving*: each \
     episode earned its score minus the score before. Here is what your game would have paid it. Drag the scores.",
];
pub const REWARD_COLUMNS: [&str; 3] = ["Episode", "Its score", "Its pay"];
pub const REWARD_TOTAL: &str = "In all";
pub const REWARD_MORAL: &str = "However you drag the early scores, the pay adds up to the last one. So losing a few \
    chips to find something out costs it little, and a note that leads to a better episode is paid for.";
pub const REWARD_CAVEAT: &str = "That is the idea. At this small size our own study finds that simply paying for every \
    episode works about as well.";
pub const STUDY_LINK: &str = "See the recorded study";

pub const POPULATION: Passage = [
    "Why it trained against a crowd",
    "With only one opponent there is nothing to find out, so nothing worth a note. Pick one, and a \
     solver makes the *perfect specialist* against it. Then both it and the agent meet all five.",
];
pub const SPECIALIST_MENU: &str = "The specialist’s one opponent";
pub const POPULATION_COLUMNS: [&str; 3] =
    ["Against", "Specialist, solved", "Agent’s last episode, live"];
pub const AVERAGE: &str = "on average";
pub const POPULATION_CONTROLS: [&str; 3] =
    ["with notes blanked", "with notes swapped", "untrained, at its best"];
pub const CROWD_WINS: &str = "On average the specialist makes *{specialist}* chips a hand and the agent *{agent}*. No \
    single way to play suits everyone, so training against many taught it to look first.";
pub const CROWD_LOSES: &str = "On average the specialist makes *{specialist}* chips a hand and the agent *{agent}*. \
    In this short test, reading each opponent has not paid.";

pub const SANDBOX: Passage = [
    "Your turn",
    "That is meta-learning: training taught it not how to beat one player, but *how to find out how*. \
     The method is called MAGE. Everything here is open to you.",
];
/// A link, a title and a line.
pub const DOORS: [[&str; 3]; 6] = [
    [
        "#kuhn/lab",
        "Rewrite its memory",
        "Edit a note, see the odds change, and find the words that matter.",
    ],
    [
        "#kuhn/design",
        "Design an opponent",
        "Set its habits with sliders, and look for the agent’s blind spots.",
    ],
    ["#kuhn/train", "Train your own", "Watch it learn from nothing, in three minutes in this tab."],
    ["#household/play", "Race it", "In six worlds its notes are about a place, not a person."],
    ["#lesson", "Teach with it", "A lesson of 45 minutes for a class, with questions to print."],
    [
        "#kuhn/results",
        "Check our numbers",
        "Each of the paper’s claims, and whether it holds here.",
    ],
];
