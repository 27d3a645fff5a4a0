// The queue of conflicts: each row with everyone's answers, for the owner's ruling.

import { answering } from "../answering.js";
import { api } from "../api.js";
import { labelChip } from "../classes.js";
import { count, empty, h, problem, put, waiting } from "../dom.js";
import { unsaved } from "../outbox.js";
import { answerRow, undoAndSay } from "../queue.js";
import { on } from "../store.js";

export function settleView(signal) {
  const said = h("section.panel", { hidden: true });
  /** Rows that were skipped here. They stay in conflict, and come back at the next visit. */
  const passed = new Set();
  let cards = [];
  let total = 0;
  let current;

  function draw() {
    const [card] = cards;
    said.hidden = !card;
    if (card) {
      put(said, h("div.toolbar", {}, h("h2", {}, "People disagree"), h("span.note", {}, `${count(total, "conflict")} left`)),
        h("ul.opinions", {}, card.answers.map(({ who, label }) => h("li", {}, h("bdi", {}, who), labelChip(label)))),
        h("p.note", {}, "Give your ruling to settle the row, or skip it to leave it open."));
      if (card.row !== current) shown.show(card);
    } else {
      shown.wait(total > passed.size ? waiting("Loading…")
        : empty(passed.size ? "No other conflict" : "No conflict is left", h("a.button", { href: "#team" }, "Back to the team")));
    }
    current = card?.row;
  }

  /** With `afresh`, the row on screen may give way, as it should after an undo. */
  async function load(afresh) {
    try {
      const reply = await api("team/conflicts", { passed: [...passed] });
      if (signal.aborted || unsaved.length) return;
      const stays = ({ row }) => !afresh && row === current;
      cards = [...cards.filter(stays), ...reply.rows.filter((card) => !stays(card) && !passed.has(card.row))];
      total = reply.rows.length ? reply.total : passed.size;
      draw();
    } catch (error) {
      shown.wait(problem(error.message));
      current = undefined;
    }
  }

  function onAnswer(card, given) {
    if (given.skipped) passed.add(card.row);
    else answerRow(card, given);
    cards.shift();
    draw();
    if (given.skipped && !cards.length) load();
  }

  const shown = answering({ place: "conflict", onAnswer, signal, above: said, onUndo: undoAndSay });
  on("delivered", ({ path }) => load(path === "undo"), signal);
  shown.wait(waiting("Loading…"));
  load();
  return shown.node;
}
