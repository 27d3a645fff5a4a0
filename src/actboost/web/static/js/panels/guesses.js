// Guesses: the one about the row on show, with a key to accept it, and how good each source is.

import { isTags, labelChip } from "../classes.js";
import { h, kbd, number, panel, percent, table, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { bindKeys } from "../keys.js";
import { register } from "../registry.js";
import { store } from "../store.js";

const LINES_SHOWN = 50;
/** A row that was queued before a proof began may yet become part of it. */
export const proving = () => store.tally.goal?.proving && store.tally.goal.verdict === "open";
const credit = ({ source, confidence }) => (confidence == null ? source : `${source}, ${percent(confidence)} sure`);

function offer(signal, { card, answer }) {
  const [first, ...others] = card.guesses;
  // The class may have been renamed while the row waited its turn.
  const accept = () => answer({ label: first.label, class_id: first.class_id });
  // With tags, Enter already saves the ones that are ticked.
  const [key, shown] = isTags() ? ["Alt+Y", "Alt+Y"] : ["enter", "Enter"];
  const agreeing = others.filter(({ label }) => label === first.label);
  const node = h("div.offer", {},
    h("button", { onclick: accept, "aria-keyshortcuts": shown, "aria-label": `Accept the guess ${first.label}` },
      "Accept the guess", labelChip(first.label), kbd(shown)),
    h("span.note", {}, "from ", [first, ...agreeing].map(credit).join("; "),
      others.filter((other) => !agreeing.includes(other)).map(({ source, label }) => `; ${source} says ${label}`)));
  // On a button or a link, Enter keeps its usual meaning.
  bindKeys(node, (name) => name === key && (isTags() || !document.activeElement.closest("button, a, summary")) && accept, signal);
  return node;
}

function sourceTable({ text, classes }) {
  const lines = Object.entries(classes).slice(0, LINES_SHOWN);
  const columns = [
    ["Rows", (c) => number(c.guesses)],
    ["Right, by the model’s estimate", (c) => c.opinion != null && percent(c.opinion)],
    ["Proved right", (c) => c.proved_text],
  ].filter(([, cell]) => lines.some(([, c]) => cell(c)));
  return h("div.stack.tight", {}, h("p", {}, text), lines.length > 0 &&
    table(["Guess", ...columns.map(([title]) => title)], lines.map(([name, c]) => [labelChip(name), ...columns.map(([, cell]) => cell(c))])));
}

register("row-note", {
  name: "guess", order: 10, shared: true, create: offer,
  when: ({ place, card }) => place === "label" && card.guesses?.length > 0 && !proving(),
});
register("progress", {
  name: "guesses", order: 20, when: () => store.tally.guess_sources > 0,
  create: (signal) => panel("How good the guesses are", null,
    follow(h("div.broad", {}, waiting("Weighing the guesses…")), "guesses", ({ sources }) => sources.map(sourceTable), signal, { slow: true })),
});
