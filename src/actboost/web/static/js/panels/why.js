// Why the row on show got its prediction.

import { api } from "../api.js";
import { labelChip } from "../classes.js";
import { dialog, h, percent, problem, put, toast, waiting } from "../dom.js";
import { bindKeys } from "../keys.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { proving } from "./guesses.js";

const reasons = ({ headline, changes, neighbours, note }) => [
  h("p", {}, headline),
  h("h3", {}, "What would change it"),
  changes.length ? h("ul", {}, changes.map(({ text }) => h("li", { dir: "auto" }, text)))
    : h("p.note", {}, "No single cell or word moves it much."),
  neighbours.length > 0 && [
    h("h3", {}, "The labelled rows that weigh most"),
    h("ul.neighbours", {}, neighbours.map(({ row_id, label, weight, cells }) =>
      h("li", {}, h("span.amount", {}, percent(weight)), labelChip(label),
        h("span", {}, h("bdi", {}, `Row ${row_id}`), " ", h("span.note", { dir: "auto" }, cells))))),
  ],
  h("p.note", {}, note ?? "This tells what the model goes by, not what causes the label."),
];

async function showWhy(card) {
  const body = h("div.reasons", { "aria-live": "polite" }, waiting("Asking the model…"));
  dialog("why", "Why this prediction?", body);
  put(body, await api(`rows/${card.row}/why`).then(reasons, (error) => problem(error.message)));
}

function whyButton(signal, { card }) {
  const button = h("button", {
    title: "Why the model predicts what it does", "aria-keyshortcuts": "Alt+W",
    // With the focus left here, Enter would ask again and not answer.
    onclick: (click) => (click.detail && button.blur(), showWhy(card)),
  }, "Why?");
  bindKeys(button, (key) => key === "Alt+W" && (() => showWhy(card)), signal);
  return button;
}

/** Where no reason is given, its key says so, and is not taken for typing. */
function noReason(signal) {
  const node = h("span", { hidden: true });
  const refuse = () => toast("No reason is shown for this row: there is no prediction, or it might sway your answer.");
  bindKeys(node, (key) => key === "Alt+W" && refuse, signal);
  return node;
}

const hasReason = ({ card }) => store.tally.predicts && (card.label != null || !proving());
register("row-note", { name: "why", order: 90, create: whyButton, when: hasReason });
register("row-note", { name: "no-why", order: 91, create: noReason, when: (row) => store.tally.predicts && !hasReason(row) });
register("shortcut", { name: "Why this prediction?", group: "Answering", order: 25, keys: ["Alt", "W"] });
