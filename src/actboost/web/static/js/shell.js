// The top bar's save state and tools, and the banner for a server that is gone.

import { connection, isShutOut } from "./api.js";
import { conflicts } from "./conflicts.js";
import { count, h, icon, iconButton, put } from "./dom.js";
import { bindKeys } from "./keys.js";
import { failure, unsaved } from "./outbox.js";
import { showShortcuts } from "./shortcuts.js";
import { local, on, store } from "./store.js";

/** The port that the server takes unless told otherwise. */
const USUAL_PORT = "8642";

let outcome = null;

function showSaveState() {
  const node = document.getElementById("save-state");
  const stuck = connection !== "up" || failure;
  const [kind, sign, text] =
    unsaved.length && stuck ? ["unsaved", "warn", `${unsaved.length} not saved`]
    : unsaved.length ? ["saving", null, "Saving…"]
    : conflicts.size ? ["unsaved", "warn", `${conflicts.size} not saved`]
    : outcome === "refused" ? ["unsaved", "warn", "Not saved"]
    : outcome && !isShutOut() ? ["saved", "check", "Saved"]
    : ["", null, ""];
  if (node.textContent === text) return;
  node.className = kind;
  put(node, sign && icon(sign), text);
}

function trouble() {
  const kept = !unsaved.length ? "Every answer so far is saved."
    : unsaved.every((item) => item.stored)
      ? `This browser keeps ${count(unsaved.length, "unsaved answer")} until it is back.`
      : `Keep this tab open: it holds ${count(unsaved.length, "unsaved answer")}.`;
  if (store.project?.labeller && connection !== "up" && connection !== "replaced") {
    return connection === "restarted"
      ? [h("b", {}, "Your link no longer works. "), unsaved.length > 0 && `${count(unsaved.length, "answer")} could not be saved. `,
        "Ask the project’s owner for a new link, and open it in this browser."]
      : [h("b", {}, "The server is not answering. "), `${kept} The page keeps trying.`];
  }
  if (window !== top && ["gone", "restarted"].includes(connection)) {
    return [h("b", {}, "This page has been closed. "), store.project && `${kept} `, "Run the notebook’s cell again."];
  }
  if (connection === "gone") {
    return [h("b", {}, "actboost has stopped. "), store.project && `${kept} `,
      "Run ", h("code", {}, "actboost label"), " again as before",
      location.port !== USUAL_PORT && [", with ", h("code", {}, `--port ${location.port}`)], "."];
  }
  if (connection === "hung") {
    return [h("b", {}, "actboost is not answering. "), store.project && `${kept} `,
      "If this lasts, look at its terminal: it may be paused, or waiting for the project file."];
  }
  if (connection === "replaced") {
    return [h("b", {}, "Another project has taken this one’s place. "), "Reload the page to open it."];
  }
  if (connection === "restarted") {
    return [h("b", {}, "actboost was restarted. "),
      "Open the new address from the terminal in this browser, and this tab will carry on",
      unsaved.length ? ` and save its ${count(unsaved.length, "answer")}.` : "."];
  }
  return failure && [h("b", {}, "Answers cannot be saved. "), `${failure} The page keeps trying.`];
}

function showTrouble() {
  const banner = document.getElementById("trouble");
  const words = trouble();
  const notice = words && h("p.notice", {}, icon("warn"), h("span", {}, words));
  if (banner.textContent !== (notice?.textContent ?? "")) put(banner, notice);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  // Back at the system's theme, the page follows the system again.
  if (dataset.theme === system) dataset.theme = "";
  local.set("theme", dataset.theme);
}

export function startShell() {
  document.documentElement.dataset.theme = local.get("theme", "");
  put(document.getElementById("tools"),
    iconButton("keyboard", "Keyboard shortcuts", showShortcuts),
    iconButton("theme", "Switch between light and dark", switchTheme));
  bindKeys(document.body, (key) => key === "?" && showShortcuts);
  on("delivered", ({ refused, stale }) => (outcome = stale ? null : refused ? "refused" : "saved"));
  on("conflicts", showSaveState);
  for (const event of ["outbox", "connection"]) {
    on(event, showSaveState);
    on(event, showTrouble);
  }
}
