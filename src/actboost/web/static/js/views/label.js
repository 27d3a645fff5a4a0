// Labelling, one row at a time.

import { answering } from "../answering.js";
import { api, connection, isShutOut } from "../api.js";
import { choosePins } from "../card.js";
import { labelChip } from "../classes.js";
import { empty, h, iconButton, keyButton, notice, percent, problem, put, waiting } from "../dom.js";
import { live } from "../follow.js";
import { afterVerdict } from "../goals/progress.js";
import { bindKeys, letters } from "../keys.js";
import { answerRow, isRowDue, isSecondOpinion, queue, refill, undoAndSay } from "../queue.js";
import { register } from "../registry.js";
import { on, store } from "../store.js";

const link = (kind, href, text) => h(`a.button${kind}`, { href }, text);

function nothingLeft() {
  if (store.project.labeller) {
    return empty("Nothing for you to label now", h("p", {}, "Your answers are saved. New rows will appear here if any are needed."));
  }
  const { skipped, labelled, rows, goal } = store.tally;
  if (goal && goal.verdict !== "open") return empty(goal.headline, h("p", {}, goal.claim), h("div.row", {}, afterVerdict()));
  if (goal && !goal.exhausted) return waiting("Choosing the next row…");
  return empty("Nothing left to label",
    h("p", {}, labelled === rows ? "Every row has a label." : "Every row is labelled or skipped."),
    !skipped && goal?.notes.map((note) => h("p", {}, note)),
    h("div.row", {}, link(".primary", "#export", "Export the labels"),
      skipped > 0 && !goal?.notes.length && link("", "#review/skipped", "Revisit the skipped rows")));
}

function labelView(signal) {
  const prediction = h("div.prediction", { "aria-live": "polite" });

  async function showPrediction() {
    const asked = queue.current;
    if (!asked || store.project.labeller) return;
    if (isSecondOpinion(asked)) return put(prediction, h("span.note", {}, "No prediction is shown, because yours is a second opinion."));
    put(prediction, h("span.note", {}, "Asking the model…"));
    const reply = await api(`rows/${asked.row}/prediction`).catch((error) => ({ error }));
    if (queue.current !== asked) return;
    put(prediction, reply.label == null
      ? h("span.note", {}, reply.error?.message ?? reply.reason)
      : [h("span.note", {}, "The model predicts"), labelChip(reply.label),
        reply.confidence != null && percent(reply.confidence),
        reply.interval && h("span.note", {}, "90% likely to be from ", labelChip(reply.interval[0]), " to ", labelChip(reply.interval[1]))]);
  }

  const shown = answering({
    place: "label", onAnswer: answerRow, onUndo: undoAndSay, signal,
    tools: [prediction, iconButton("pin", "Pin columns", choosePins)],
    actions: !store.project.labeller && keyButton("Predict", "Alt+G", showPrediction),
  });

  let drawn;
  function draw() {
    const row = isShutOut() ? null : queue.current;
    if (row && row === drawn) return;
    drawn = row;
    put(prediction, row?.stand_in && h("span.note", {}, "Picked at random"));
    if (row) shown.show(row);
    else if (isShutOut()) shown.wait(empty("This tab takes no more answers", h("p", {}, "The notice above says what to do.")));
    else if (isRowDue()) shown.wait();
    else {
      shown.wait(queue.spent ? nothingLeft()
        : waiting(connection === "up" ? "Choosing the next row…" : "More rows will come when actboost is back."));
    }
  }

  bindKeys(shown.node, letters({ g: showPrediction, c: choosePins }), signal);
  for (const event of ["row", "tally", "connection"]) on(event, draw, signal);
  on("pins", () => {
    drawn = null;
    draw();
  }, signal);
  draw();
  if (queue.spent) refill();
  return shown.node;
}

register("view", { name: "Label", order: 10, shared: true, create: labelView });

/** The notice about useless columns goes away after this many labels. */
const NOTICE_LABELS = 5;

function notices() {
  const { labelled, skipped, goal } = store.tally;
  const unused = Object.entries(queue.leftOut).map(([name, reason]) => `${name} (${reason})`);
  return [
    unused.length > 0 && labelled < NOTICE_LABELS &&
      notice(`The model cannot use ${unused.join(", ")}.`),
    // Skipped rows can keep a goal from being met, which the person must know before reading on.
    skipped > 0 && goal?.verdict === "open" && goal.notes.length > 0 &&
      notice(goal.notes.join(" "), " ", h("a", { href: "#review/skipped" }, "Revisit the skipped rows")),
    queue.error && problem(`The model failed, so rows come at random. ${queue.error}`),
  ];
}

register("banner", {
  name: "model", order: 20, shared: true, when: ({ place }) => place === "label",
  create: (signal) => live(h("div.stack"), notices, signal, ["row", "tally"]),
});
