// The rows that this tab answered last, as they stand now.

import { api } from "../api.js";
import { shortTitles } from "../card.js";
import { answerChip } from "../classes.js";
import { count, h, number, put } from "../dom.js";
import { live } from "../follow.js";
import { unsaved } from "../outbox.js";
import { queue } from "../queue.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";
import { isAllLabelled, on, store } from "../store.js";

const RECENT = 5;
/** Without a goal, from this many labels on, the panel points to the advice on when to stop. */
const ADVICE_LABELS = 30;
/** The rows are looked up once the project has not changed for this many milliseconds. */
const LULL = 1000;

function counts() {
  const { labelled, skipped, rows } = store.tally;
  if (store.project.labeller) return [`You have labelled ${count(labelled, "row")}`, skipped > 0 && `, and skipped ${number(skipped)}`];
  return [`${number(labelled)} of ${number(rows)} rows labelled`, skipped > 0 && `, ${number(skipped)} skipped`];
}

const latest = () => queue.done
  .filter(({ card }, i, all) => all.findLastIndex((other) => other.card.row === card.row) === i)
  .slice(-RECENT).reverse();

function latestAnswers(signal) {
  const list = h("ol.recent");
  /** The present state of the row of each answer, by the answer's key. */
  let present = new Map();
  let drawn;
  let timer;

  function draw() {
    const entries = latest().map(({ card, answer, key }) => ({ card, state: present.get(key) ?? answer }));
    const outline = JSON.stringify(entries.map(({ card, state }) => [card.row, state.label, Boolean(state.skipped)]));
    if (outline === drawn) return;
    drawn = outline;
    const titles = shortTitles(entries.map(({ card }) => card));
    put(list, entries.map(({ card, state }, i) =>
      h("li", {}, h("button.ghost", { title: `Open row ${card.id}`, onclick: () => openRow(card.row) },
        h("span.row-id", {}, titles[i]), answerChip(state, "Cleared")))));
  }

  async function lookUp() {
    if (signal.aborted || unsaved.length) return;
    const asked = latest().map(async ({ card, key }) => [key, await api(`rows/${card.row}`)]);
    present = new Map(await Promise.all(asked));
    draw();
  }

  on("row", draw, signal);
  on("done", draw, signal);
  on("tally", () => {
    clearTimeout(timer);
    timer = setTimeout(lookUp, LULL);
  }, signal);
  draw();
  lookUp();
  const enough = () => !store.project.labeller && !store.tally.goal && !isAllLabelled() && store.tally.labelled >= ADVICE_LABELS && "Is that enough?";
  return h("section.panel.optional", {},
    h("div.toolbar", {}, h("h2", {}, "Latest answers"), live(h("a.note", { href: "#progress" }), enough, signal)),
    live(h("p.note"), counts, signal), list);
}

register("side", { name: "latest", shared: true, when: ({ place }) => place === "label", create: latestAnswers });
