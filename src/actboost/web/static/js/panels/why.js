// Why the row on show got its prediction.

import { api } from "../api.js";
import { labelChip } from "../classes.js";
import { button, dialog, h, percent, problem, put, toast, waiting } from "../dom.js";
import { bindKeys } from "../keys.js";
import { isSecondOpinion } from "../queue.js";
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
      h("li", {}, h("span.amount", {}, percent(weight)), h("span.row", {}, h("bdi", {}, `Row ${row_id}`), labelChip(label)),
        h("span.note", { dir: "auto" }, cells)))),
  ],
  h("p.note", {}, note ?? "This tells what the model goes by, not what causes the label."),
];

async function showWhy(card) {
  const body = h("div.reasons", { "aria-live": "polite" }, waiting("Asking the model…"));
  dialog("medium", "Why this prediction?", body);
  put(body, await api(`rows/${card.row}/why`).then(reasons, (error) => problem(error.message)));
}

function whyButton(signal, { card }) {
  const hidden = isSecondOpinion(card) || (card.label == null && proving());
  const explain = () => (hidden ? toast("No reason is shown for this row, because it might sway your answer.") : showWhy(card));
  // With the focus left on the button, Enter would ask again and not answer.
  const onclick = (click) => (click.detail && node.blur(), explain());
  const node = button("Why?", onclick, { hidden, title: "Why the model predicts what it does", "aria-keyshortcuts": "Alt+W" });
  bindKeys(node, (key) => key === "Alt+W" && explain, signal);
  return node;
}

register("row-note", { name: "why", order: 90, create: whyButton, when: () => store.tally.predicts });
