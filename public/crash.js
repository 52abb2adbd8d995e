// What the visitor sees when the page's WebAssembly fails. The state that was open may be the cause, so the
// next load sets it aside rather than restoring it. Nothing is deleted until the visitor says so.

// This is the prefix of `store::scoped`.
const PREFIX = `mage:${location.pathname.replace(/index\.html$/, "")}`;
const [CRASHED, SET_ASIDE] = [`${PREFIX}crashed`, `${PREFIX}set-aside`];

/** The keys that each tab restores, after the game's name. */
const KEYS = {
  play: "[^/]+/(play|yours|agents)",
  lab: "[^/]+/lab",
  train: "train/",
  design: "design",
};

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

/** Runs `work`, which uses storage that the browser may refuse. */
function attempt(work) {
  try {
    return work();
  } catch {}
}

function keysOf(route) {
  const [game, tab] = route.split("/");
  const pattern = new RegExp(game === "story" ? "^story/" : `^${game}/${KEYS[tab] ?? "$"}`);
  return Object.keys({ ...localStorage, ...sessionStorage }).filter((key) => key.startsWith(PREFIX) && pattern.test(key.slice(PREFIX.length)));
}

function reportCrash(cause) {
  if (document.querySelector(".crash")) return;
  const route = document.documentElement.dataset.route ?? "story";
  attempt(() => sessionStorage.setItem(CRASHED, JSON.stringify({ route, address: location.href })));
  // The address may describe the game that failed, so it is cut back to the tab.
  const plain = () => history.replaceState(null, "", `${location.pathname}#${route}`);
  plain();
  const dialog = make(
    "dialog",
    { className: "crash", ariaLabel: "The page has failed", oncancel: (event) => event.preventDefault() },
    make("h2", {}, "The page has failed"),
    make("p", {}, "This is our fault, not yours. Reload to go on. What was open here will be set aside, and everything else is kept."),
    make("pre", {}, cause),
    make("button", { className: "primary", onclick: () => (plain(), location.reload()) }, "Reload"),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function setAsideAfterCrash() {
  const crash = JSON.parse(sessionStorage.getItem(CRASHED));
  sessionStorage.removeItem(CRASHED);
  const aside = JSON.parse(localStorage.getItem(SET_ASIDE)) ?? { entries: {} };
  if (crash) {
    history.replaceState(null, "", `${location.pathname}#${crash.route}`);
    for (const key of keysOf(crash.route)) {
      aside.entries[key] ??= sessionStorage[key] ?? localStorage[key];
      for (const storage of [localStorage, sessionStorage]) storage.removeItem(key);
    }
    aside.address = crash.address;
    localStorage.setItem(SET_ASIDE, JSON.stringify(aside));
  }
  if (aside.address) offerBack(aside);
}

function offerBack({ entries, address }) {
  const forget = () => (localStorage.removeItem(SET_ASIDE), message.remove());
  const putBack = () => {
    for (const [key, value] of Object.entries(entries)) {
      localStorage.setItem(key, value);
      sessionStorage.removeItem(key);
    }
    forget();
    history.replaceState(null, "", address);
    location.reload();
  };
  const message = make(
    "div",
    { className: "message set-aside", role: "status" },
    make("p", {}, "The page failed earlier, so what was open then has been set aside."),
    make("button", { onclick: putBack }, "Put it back"),
    make("button", { onclick: forget }, "Discard"),
  );
  document.body.prepend(message);
}

self.reportCrash = reportCrash;
// A trap, such as running out of memory, is no panic, and so does not reach the panic hook.
const onError = (error) => error instanceof WebAssembly.RuntimeError && reportCrash(error.message);
addEventListener("error", (event) => onError(event.error));
addEventListener("unhandledrejection", (event) => onError(event.reason));
attempt(setAsideAfterCrash);
