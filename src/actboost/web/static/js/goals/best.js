// While the goal is the largest or the smallest number: the experiments under way, and the best rows.

import { api } from "../api.js";
import { shortTitles } from "../card.js";
import { labelChip } from "../classes.js";
import { button, field, form, h, panel, toast } from "../dom.js";
import { live } from "../follow.js";
import { bringForward, queue, queued, refill } from "../queue.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";
import { setTally, store, tab } from "../store.js";

const leaders = () => store.tally.goal?.details.leaders;

const items = () => leaders()?.map(({ row, id, value }) =>
  h("li", {}, button([h("span.row-id", {}, `Row ${id}`), labelChip(value)], () => openRow(row), { class: "ghost", title: `Open row ${id}` })));

register("progress-narrow", {
  name: "best", order: 5, when: () => leaders()?.length > 0,
  create: (signal) => panel("The best so far", null, live(h("ol.recent"), items, signal)),
});

function underWay() {
  const cards = queued().sort((a, b) => a.row - b.row);
  const titles = shortTitles(cards);
  return cards.map((card, i) => h("li", {}, h("button.ghost", { onclick: () => bringForward(card) },
    h("span.row-id", {}, titles[i]), card === queue.current && h("span.note", {}, "on screen"))));
}

function experiments(signal) {
  const more = h("input", { type: "number", required: true, min: 1, max: 50, value: 4 });

  async function handOut() {
    const reply = await api("next/hand-out", { tab, count: Number(more.value) });
    if (!reply.handed_out) toast("No other row is left to try.");
    setTally(reply);
    refill();
  }

  return panel("Experiments under way", "They stay yours until you give their results, even if you stop actboost. Skip one that failed.",
    live(h("ol.recent"), underWay, signal, ["row"]), form("stack.tight.experiments", "Choose them", handOut, field("More to run at once", more)));
}

register("side", {
  name: "experiments", order: 15, when: ({ place }) => place === "label" && Boolean(store.tally.goal?.holds_rows), create: experiments,
});
