// Any row, opened from a list or the map, to read its history and to answer or correct it.

import { answering } from "./answering.js";
import { api } from "./api.js";
import { rowTitle } from "./card.js";
import { answerChip, labelChip } from "./classes.js";
import { button, confirmed, dialog, h, panel } from "./dom.js";
import { answerRow } from "./queue.js";

export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium" });
}

const event = (entry) =>
  h(entry.undone ? "li.undone" : "li", {}, answerChip(entry, "Cleared"),
    h("span.note.clip", {}, entry.undone && "undone · ", entry.ruling && "ruling · ", `${entry.who} · ${when(entry.time)}`));

const confirmClearing = (card) => confirmed(`Clear everyone’s answers to row ${card.id}?`,
  "This removes other people’s answers as well as your own, and the row can then be asked again. " +
  "To overrule them instead, give the right answer.", "Clear them all");

/** With `suggested`, the model's label in place of the row's own, giving the same label confirms it. */
export async function openRow(row, { suggested = null } = {}) {
  const card = await api(`rows/${row}`);
  if (document.querySelector("dialog[open]")) return;
  const closed = new AbortController();
  const doubted = suggested != null && card.label != null;

  async function onAnswer(_, given) {
    const clearsOthers = card.reason === "ruling" && given.label == null && !given.skipped;
    if (!node.open || (clearsOthers && !(await confirmClearing(card)))) return;
    answerRow(card, doubted && given.label === card.label ? { ...given, confirm: true } : given);
    node.close();
  }

  const action = (text, title, given) => button(text, () => shown.answer(given), { title });
  const shown = answering({
    place: "dialog", onAnswer, signal: closed.signal,
    above: doubted && h("div.notice.calm.doubt", {},
      h("span.row", {}, "Labelled", labelChip(card.label), "but the model says", labelChip(suggested)),
      action("The label is right", "It then leaves Second look", { label: card.label })),
    actions: (card.label != null || card.skipped) && action("Clear the answer", "The row can then be asked again", {}),
    beside: card.history.length > 0 && panel("History", null, h("ol.events", {}, card.history.map(event))),
  });
  shown.show(card);
  const node = dialog("wide", rowTitle(card), shown.node);
  node.addEventListener("close", () => closed.abort());
}
