// Answers that were not saved because their row had changed, and the question of which should stand.
//
// Each is kept in the browser's storage until it is settled.

import { answerChip } from "./classes.js";
import { button, h, icon, put } from "./dom.js";
import { answerRow } from "./queue.js";
import { openRow } from "./row-dialog.js";
import { emit, local, on, store } from "./store.js";

/** The refused item of the outbox for each row, with the row's present state as `stale`. */
export const conflicts = new Map();

const prefix = () => `conflict:${store.project.id}:`;
const node = h("div.toast.conflict", { role: "group", "aria-label": "Which answer stands?" });

function settle(row) {
  conflicts.delete(row);
  local.remove(prefix() + row);
  draw();
}

function overrule({ body, id, stale }) {
  const { row, reason, seen, tab, ...answer } = body;
  answerRow({ ...stale, row, id, reason }, answer);
  settle(row);
}

function draw() {
  emit("conflicts");
  const [first] = conflicts.values();
  if (!first) return node.remove();
  const { body, name, stale } = first;
  put(node, icon("warn"), h("div.stack.tight", {},
    h("p", {}, `${name} is not saved: ${stale.who ?? "someone"} changed the row after you saw it.`),
    h("div.row", {},
      button(["Keep", " ", answerChip(stale)], () => settle(body.row)),
      button(["Change to", " ", answerChip(body)], () => overrule(first)),
      button("Show the row", () => openRow(body.row)),
      conflicts.size > 1 && button(`Keep all ${conflicts.size} as they are`, () => [...conflicts.keys()].forEach(settle)))));
  if (!node.isConnected) document.getElementById("toasts").append(node);
}

function onDelivered(item) {
  const { body, stale } = item;
  if (stale) {
    conflicts.set(body.row, item);
    local.set(prefix() + body.row, item);
    return draw();
  }
  // A later answer for the row, or the undo of this one, settles the question.
  for (const [row, { key }] of conflicts) if (row === body.row || key === body.answer) settle(row);
}

export function startConflicts() {
  for (const key of local.keys(prefix())) {
    const item = local.get(key);
    if (item) conflicts.set(item.body.row, item);
  }
  on("delivered", onDelivered);
  // Settled in another tab.
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(prefix()) && newValue === null) settle(Number(key.slice(prefix().length)));
  });
  draw();
}
