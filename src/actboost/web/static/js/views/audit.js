// The audit: random rows, answered blind, until the accuracy is proved or disproved.

import { answering } from "../answering.js";
import { pauseAnswers } from "../seen.js";
import { api } from "../api.js";
import { intervalChart } from "../charts.js";
import { claimBody, labelMoreLink } from "../claim.js";
import { chip, nouns } from "../classes.js";
import {
  confirmed, count, dialog, field, h, icon, keyButton, number, panel, problem, put, toast, waiting,
} from "../dom.js";
import { bindKeys, letters } from "../keys.js";
import { send, unsaved } from "../outbox.js";
import { NOTHING_TO_UNDO, withdraw } from "../queue.js";
import { register } from "../registry.js";
import { on, session, setTally, store, tab } from "../store.js";

const exact = (share) => `${+(100 * share).toFixed(2)}%`;
/** Rounded outward, so that the interval shown contains the one proved. */
const range = ([low, high]) =>
  `${(Math.floor(1000 * low + 1e-9) / 10).toFixed(1)}–${(Math.ceil(1000 * high - 1e-9) / 10).toFixed(1)}%`;

const narrowing = (audit, expected) =>
  intervalChart(audit.trace, audit.target, expected,
    `After ${count(audit.answered, "answer")} the accuracy is ${range(audit.interval)}; ` +
    `the target is ${exact(audit.target)}.`);

const score = (audit) =>
  `${number(audit.correct)} of ${number(audit.answered)} predictions right` +
  (audit.skipped ? `, ${number(audit.skipped)} skipped` : "");

function percentField(label, share, hint, min) {
  const input = h("input", {
    type: "number", required: true, min, max: 99.99, step: "any", value: +(100 * share).toFixed(2),
  });
  return { node: field(label, input, hint), share: () => +(input.value / 100).toFixed(6) };
}

function introduction(last, begin) {
  const target = percentField("Target accuracy, %", last?.target ?? 0.9,
    "A lower target takes fewer rows to prove.", 1);
  const confidence = percentField("Confidence, %", last?.confidence ?? 0.95,
    "How sure the verdict must be.", 51);
  const tolerance = store.project.input.numeric &&
    h("input", { required: true, autocomplete: "off", maxlength: 60, placeholder: "such as 5, or 10%", value: last?.tolerance });
  const step = (title, text) => h("li", {}, h("h2", {}, title), h("p.note", {}, text));
  const onsubmit = (event) => {
    event.preventDefault();
    begin({ target: target.share(), confidence: confidence.share(), tolerance: tolerance.value });
  };
  return h("div.stack.page", {},
    h("div.heading", {}, h("h1", {}, "Prove the accuracy"), h("p", {},
      "The rows you labelled were the hard ones. Only a random sample can speak for the rest.")),
    store.tally.goal?.proved != null && h("p.notice.calm", {}, h("span", {},
      "Your goal has ", h("a", { href: "#progress" }, "a proof of its own"), " and needs no audit. " +
      "An audit measures the predictions alone, and answers to the goal’s rows end it.")),
    h("ol.steps", {},
      step("Freeze", "The model predicts every unlabelled row, and those predictions are set aside."),
      step("Check", "You label rows drawn at random, without seeing the predictions."),
      step("Know", "The interval narrows until the target is met or missed. Pause whenever you like.")),
    h("form.panel", { onsubmit },
      tolerance && field("Tolerance", tolerance, "How close a prediction must be to count as right: a distance, or a share of the answer."),
      h("div.pair", {}, target.node, confidence.node),
      h("div.row", {}, h("button.primary", {}, "Start the audit"))),
    last && panel("The last audit", null, h("div.claim", {}, claimBody(last))));
}

function classTable(audit) {
  const cell = (interval) =>
    h("td", {}, h("div.range", {}, h("span", {}, range(interval)), h("div.meter", {}, h("i", {
      style: { "margin-left": exact(interval[0]), width: exact(interval[1] - interval[0]) },
    }))));
  return h("table.by-class", {},
    h("thead", {}, h("tr", {}, [store.project.input.choose === "many" ? "Tag" : "Class", "Precision", "Recall"].map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, Object.entries(audit.classes).map(([name, { precision, recall }]) =>
      h("tr", {}, h("th", { scope: "row" }, chip(name)), cell(precision), cell(recall)))));
}

/** A form that judges the same answers against another target. */
function retarget(audit, begin) {
  const target = percentField("Another target, %", audit.target, null, 1);
  const onsubmit = (event) => {
    event.preventDefault();
    event.target.closest("dialog")?.close();
    begin({ target: target.share(), new: false });
  };
  return h("form.retarget", { onsubmit }, target.node, h("button", {}, "Judge again"));
}

async function auditAgain(audit, begin) {
  const text = "A new audit covers the added rows too, and starts from no answers. " +
    "This one’s claim ends for good, and its answers are kept as labels.";
  if (await confirmed("Start a new audit?", text, "Start a new audit")) begin({ target: audit.target, new: true });
}

function result(audit, { keepGoing, undo, begin }) {
  const title = {
    met: `At least ${exact(audit.target)} accurate`,
    missed: `Less than ${exact(audit.target)} accurate`,
    open: "Too many skips for a verdict",
  }[audit.verdict];
  const met = audit.verdict === "met";
  return h("div.stack", {},
    h("section.panel.advice", {},
      h("div.verdict", {},
        h("div.heading", {},
          h(met ? "span.badge.met" : "span.badge", {}, icon(met ? "check" : "warn"),
            audit.verdict === "open" ? "No verdict" : `Target ${audit.verdict}`),
          h("h1", {}, title)),
        met ? h("a.button.primary", { href: "#export" }, "Export the predictions")
          : labelMoreLink()),
      h("div.claim", {}, claimBody(audit)),
      audit.uncovered_rows > 0 &&
        h("div.row", {}, h("button", { onclick: () => auditAgain(audit, begin) }, "Audit the added rows too"))),
    h("div.pictures", {},
      panel(`Accuracy ${range(audit.interval)}`, score(audit), narrowing(audit, 0),
        h("div.row", {}, audit.next && h("button", { onclick: keepGoing }, "Check more rows to narrow it"),
          keyButton("Undo the last answer", "Alt+U", undo))),
      h("div.stack", {},
        store.project.input.choose && panel(`By ${nouns()[0]}`,
          `Precision: how often a prediction of the ${nouns()[0]} is right. Recall: how many of its rows are found.`,
          classTable(audit)),
        h("div.panel", {}, retarget(audit, begin)))));
}

function auditView(signal) {
  const view = h("div.audit", {}, waiting("Loading…"));
  const gauge = h("section.panel.gauge");
  const doneKey = `audited:${store.project.id}`;
  let audit = null;
  let drawn = null;
  let row = null;
  let goingOn = false;
  let latest = 0;

  // The next row waits for the commit, as this answer may be the one that settles the verdict.
  function onAnswer(card, answer) {
    const body = { row: card.row, seen: card.version, tab, ...answer };
    const key = send("audit/answers", body, `The answer for row ${card.id}`, card.id);
    session.set(doneKey, [...session.get(doneKey, []), { key, number: audit.number }].slice(-50));
    withdraw(card.row);
    hold();
  }

  function hold() {
    row = drawn = null;
    shown.wait();
  }

  function undo() {
    const done = session.get(doneKey, []).filter(({ number }) => number === audit?.number);
    if (!done.length) return toast(NOTHING_TO_UNDO);
    send("undo", { answer: done.pop().key, tab }, "The undo");
    session.set(doneKey, done);
    hold();
  }

  const shown = answering({
    place: "audit", onAnswer, signal, above: gauge,
    tools: h("span.note", {}, "Drawn at random"),
    onUndo: undo,
    beside: h("p.note.optional.aside", {},
      "The prediction stays hidden, so that it cannot sway you. A skipped row counts against the claim. " +
      "You can leave and come back."),
  });

  function changeTarget() {
    dialog("target", "Change the target", h("div.stack", {},
      h("p.note", {}, "The answers so far still count."), retarget(audit, begin))).querySelector("input").select();
  }

  function drawRow() {
    const needed = audit.verdict === "open" ? audit.labels_needed : null;
    put(gauge,
      h("div.heading", {}, h("span.note", {}, `Accuracy, at ${exact(audit.confidence)} confidence`),
        h("b.interval", {}, range(audit.interval)), h("span.note", {}, score(audit)),
        needed != null && h("span.note", {}, `About ${count(needed, "more row")} to a verdict`),
        audit.verdict === "open" ? h("button.link", { onclick: changeTarget }, "Change the target")
          : h("button", { onclick: () => keepGoing(false) }, "Show the verdict")),
      narrowing(audit, needed ?? 40));
    if (row && row.row !== audit.next.row) {
      toast(`Row ${row.id} was answered elsewhere.`);
      pauseAnswers();
    }
    if (row?.row !== audit.next.row) shown.show((row = audit.next));
    if (!shown.node.isConnected) put(view, shown.node);
  }

  function draw() {
    if (audit?.active && audit.next && (audit.verdict === "open" || goingOn)) drawRow();
    else {
      hold();
      put(view, audit?.active ? result(audit, { keepGoing: () => keepGoing(true), undo, begin })
        : introduction(audit, begin));
    }
    drawn = JSON.stringify(audit);
  }

  function keepGoing(on) {
    goingOn = on;
    draw();
  }

  async function load() {
    const turn = ++latest;
    const reply = await api(`audit?tab=${tab}`).catch((error) => ({ error }));
    if (turn !== latest || (audit && (reply.error || unsaved.length))) return;
    if (reply.error) return put(view, problem(reply.error.message));
    audit = reply.audit;
    // Drawing the same again would wipe what is being typed.
    if (drawn !== JSON.stringify(audit)) draw();
  }

  async function begin(settings) {
    hold();
    put(view, waiting(settings.new === false ? "Judging again…" : "Freezing the predictions…"));
    try {
      setTally(await api("audit", settings));
      await load();
    } catch (error) {
      draw();
      view.prepend(problem(error.message));
    }
  }

  bindKeys(view, (key) => audit?.active && letters({ u: undo })(key), signal);
  for (const event of ["delivered", "elsewhere"]) on(event, load, signal);
  load();
  return view;
}

register("view", { name: "Audit", order: 40, create: auditView });
