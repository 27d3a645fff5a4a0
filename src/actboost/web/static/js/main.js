// Start-up, the choice of view, and the heartbeat.

import "./features.js";

import { api, redeemTicket, shareToken } from "./api.js";
import { startConflicts } from "./conflicts.js";
import { empty, h, put, waiting } from "./dom.js";
import { bindKeys } from "./keys.js";
import { flush, recover, unsaved } from "./outbox.js";
import { startQueue } from "./queue.js";
import { parts } from "./registry.js";
import { startShell } from "./shell.js";
import { emit, on, setTally, store } from "./store.js";
import { setupView } from "./views/setup.js";

const HEARTBEAT = 1500;

const main = document.getElementById("main");
let leaving = new AbortController();
let shown = null;

/** A view is a function of `(signal, part)` that returns its element. */
function show(view, part) {
  leaving.abort();
  leaving = new AbortController();
  for (const open of document.querySelectorAll("dialog[open]")) open.close();
  put(main, view(leaving.signal, part));
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

const address = ({ name }) => `#${name.toLowerCase()}`;
const views = () => parts("view");

/** Show the view in the address, and the links to all. Unless `always`, only if the view is another. */
function route({ always = false } = {}) {
  const [wanted, part] = location.hash.split("/");
  const view = views().find((each) => address(each) === wanted) ?? views()[0];
  const links = views().map((each) => h("a", { href: address(each), "aria-current": each === view && "page" }, each.name));
  const nav = document.getElementById("views");
  if (always || view !== shown || links.length !== nav.children.length) put(nav, links);
  if (!always && view === shown) return;
  shown = view;
  document.title = `${view.name} · ${store.project.name} · actboost`;
  show(view.create, part);
}

/** Notice a server that has gone or come back, and what other tabs and commands have done. */
async function catchUp() {
  if (document.hidden && !unsaved.length) return;
  flush();
  const tally = await api("tally", null, { quick: true });
  if (tally.rows !== store.tally.rows) store.project = await api("project");
  if (setTally(tally)) emit("elsewhere");
}

const heartbeat = () => setTimeout(() => catchUp().finally(heartbeat), HEARTBEAT);

async function open() {
  await redeemTicket();
  const project = await api("project");
  document.getElementById("project-name").textContent = project.name;
  if (project.setup) {
    const preview = await api("setup");
    return show((signal) => setupView(signal, preview, start));
  }
  store.project = project;
  setTally(project.tally);
  shareToken();
  startConflicts();
  await recover();
  startQueue();
  addEventListener("hashchange", () => route({ always: true }));
  on("tally", () => route());
  document.addEventListener("visibilitychange", catchUp);
  // After a break the next tally counts as news, so that whatever failed is asked again.
  on("connection", () => (store.tally.revision = -1));
  bindKeys(document.body, (key) => {
    const view = views().find(({ name }) => key === `Alt+${name[0]}`);
    return view && (() => (location.hash = address(view)));
  });
  route();
  heartbeat();
}

function start() {
  show(() => waiting("Opening the table…"));
  open().catch((error) =>
    show(() => empty("The project did not open", h("p", {}, error.message),
      h("button", { onclick: start }, "Try again"))));
}

startShell();
start();
