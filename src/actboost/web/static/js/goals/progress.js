// How far the goal has come, beside the row and on Progress. The words are the server's.

import { api, report } from "../api.js";
import { intervalChart } from "../charts.js";
import { button, count, figure, h, icon, meter, note, number, panel, percent, problem, table } from "../dom.js";
import { live } from "../follow.js";
import { queue, refill } from "../queue.js";
import { register } from "../registry.js";
import { emit, on, store } from "../store.js";
import { changeGoal, setGoal } from "./choice.js";

/** Estimates need the model, which labelling needs too: they are asked this many milliseconds apart. */
const ESTIMATE_INTERVAL = 4000;
const STAGES = {
  learning: "The model is learning from your answers.",
  checking: "You are checking the most doubtful rows. Their old labels are hidden, so that they cannot sway you.",
  proving: "You are answering rows for the proof.",
  searching: "You are reading the likeliest rows.",
  sampling: "You are sampling the rest for misses.",
};

const goal = () => store.tally.goal;
const isOpen = () => goal().verdict === "open";
/** Whether a label on another row would end the claim, as it does an audit’s. */
const isFragile = () => Boolean(store.tally.claim?.warning);
const range = ([low, high]) => (!high ? "None" : low === high ? number(low) : `${number(low)} to ${number(high)}`);
const capital = (name) => name[0].toUpperCase() + name.slice(1);

let estimates = null;
let estimateError = null;

/** The goal with the model's latest estimates, or null until they come. */
export const estimated = () => (estimates?.title === goal()?.title && estimates?.verdict === goal()?.verdict ? estimates : null);

/** Fill `node` from `draw()` at each change of the project, and as `estimated()` catches up. */
export function withEstimates(node, draw, signal) {
  let timer = null;
  let askedAt = -Infinity;

  async function ask() {
    const { revision } = store.tally;
    try {
      [estimates, estimateError] = [(await api("goal")).goal, null];
    } catch (error) {
      // Old figures must not pass for new ones.
      [estimates, estimateError] = [null, error.status ? error.message : report(error)];
    }
    [timer, askedAt] = [null, performance.now()];
    emit("estimates");
    if (store.tally.revision !== revision) schedule();
  }

  function schedule() {
    const wait = estimated() || estimateError ? askedAt + ESTIMATE_INTERVAL - performance.now() : 0;
    if (!signal.aborted && goal()) timer ??= setTimeout(ask, wait);
  }

  on("tally", schedule, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
  schedule();
  return live(node, () => goal() && draw(), signal, ["tally", "estimates"]);
}

function progressBar() {
  const needed = isOpen() ? estimated()?.needed : goal().verdict === "met" && [0, 0];
  if (!needed) return null;
  const done = goal().details.answered ?? store.tally.labelled;
  const share = needed[1] ? done / (done + (needed[0] + needed[1]) / 2) : 1;
  return Object.assign(meter(share), { role: "progressbar", ariaLabel: "Progress to the goal", ariaValueNow: Math.round(100 * share) });
}

/** What to say first: the stage and the estimate until there is a verdict, and then the claim. */
const lead = () => (isOpen() && [goal().holds_rows ? "You are trying the most promising rows." : STAGES[goal().stage], estimated()?.opinion].filter(Boolean).join(" ")) || goal().claim;
const estimateFailure = () => estimateError && problem(`There is no estimate, because the model failed. ${estimateError}`);

const besideTheRow = () => [
  h("div.toolbar", {}, h("h2", {}, goal().title), h("a.note", { href: "#progress" }, "Details")),
  progressBar(), note(lead()), estimateFailure(),
];

/** A link to more labelling, or to what can be done once no row is left to ask. */
export function labelMoreLink() {
  const { labelled, skipped, rows } = store.tally;
  const [href, text] = (goal() ? !goal().exhausted : labelled + skipped < rows) ? ["#label", "Label more rows"]
    : skipped ? ["#review/skipped", "Revisit the skipped rows"] : ["#export", "Go to the export"];
  return h("a.button.primary", { href }, text);
}

function keepGoing() {
  queue.keepGoing = true;
  queue.spent = false;
  refill();
  location.hash = "#label";
}

/** The ways on from a verdict. */
export const afterVerdict = () => [
  h("a.button.primary", { href: "#export" }, "Go to the export"),
  button("Change the goal", changeGoal),
  isFragile() && !goal().exhausted && button("Check more rows to narrow it", keepGoing),
  goal().details.uncovered_rows > 0 && button("Audit the added rows too", () => setGoal({}, "goal/again")),
];

/** What other targets would cost, each with a button to choose it. */
export function costTable(costs, { kind, settings }) {
  const name = Object.keys(costs[0]).find((key) => key !== "needed");
  return h("div.costs", {}, table([capital(name), "More answers, by the model’s estimate", h("span.hidden", {}, "Choice")], costs.map(({ [name]: value, needed }) => {
    const text = `${name === "margin" ? "±" : ""}${+(100 * value).toFixed(4)}%`;
    const choose = () => setGoal({ kind, settings: { ...settings, [name]: value } });
    return [text, range(needed), value === settings[name] ? h("span.note", {}, "Your goal") : button(`Aim for ${text}`, choose)];
  })));
}

function overview() {
  const { headline, title, claim, notes, confidence } = goal();
  const { opinion, needed } = estimated() ?? goal();
  const { labelled, rows, skipped } = store.tally;
  return [
    h("div.verdict", {},
      h("div.heading", {}, h("h1", {}, isOpen() ? title : headline.replace(/\.$/, "")), h("p", {}, lead())),
      h("div.row", {}, isOpen() ? [button("Change the goal", changeGoal), labelMoreLink()] : afterVerdict())),
    progressBar(),
    lead() === claim ? opinion && note(opinion) : h("p.proved", {}, goal().proving && h("b", {}, "Proved so far. "), claim),
    estimateFailure(),
    notes.map((text) => note(text)),
    h("dl.figures", {},
      figure(number(labelled), "Labelled", `of ${count(rows, "row")}${skipped ? `, with ${number(skipped)} skipped` : ""}`),
      confidence && isOpen() && figure(needed ? range(needed) : "–", "More answers", needed ? "by the model’s estimate" : "too early to estimate")),
  ];
}

/** A scale, and for each row its interval and estimate, if the table has those. */
function plot({ columns, rows }) {
  const places = ["estimate", "low", "high"].map((name) => columns.indexOf(name));
  if (places.includes(-1)) return null;
  const values = rows.map((row) => places.map((i) => row[i]));
  const start = Math.floor(20 * Math.min(0, ...values.map(([, low]) => low))) / 20;
  const end = Math.ceil(20 * Math.max(0.05, ...values.map(([, , high]) => high))) / 20;
  const at = (share) => percent((share - start) / (end - start), 2);
  return {
    scale: h("div.scale", {}, h("span", {}, percent(start)), h("span", {}, percent(end))),
    bars: values.map(([estimate, low, high]) => h("div.interval", { "aria-hidden": "true" },
      start < 0 && h("u", { style: { left: at(0) } }),
      h("i", { style: { left: at(low), width: at(start + high - low) } }),
      estimate != null && h("b", { style: { left: at(estimate) } }))),
  };
}

function figuresTable(figures) {
  const { scale, bars } = plot(figures) ?? {};
  const node = table([...figures.columns.map(capital), ...(scale ? [scale] : [])], figures.text.map((row, i) => row.concat(bars?.[i] ?? [])));
  return panel(figures.title, figures.note || null, h("div.figures-table", { tabindex: 0, role: "region", "aria-label": figures.title }, node));
}

function tables() {
  // The proved tables come with every answer. Those that need the model follow when they can.
  const later = estimated()?.tables.filter(({ name }) => !goal().tables.some((proved) => proved.name === name)) ?? [];
  const { trace, costs } = estimated()?.details ?? {};
  return [
    trace?.length > 1 && panel("How the interval has narrowed", null,
      h("div.recall", {}, intervalChart(trace, goal().target, estimated().needed?.[1] ?? 0, goal().claim))),
    [...goal().tables, ...later].filter(({ rows }) => rows.length).map(figuresTable),
    costs && panel("What another goal would cost", null, costTable(costs, goal())),
  ];
}

register("side", {
  name: "goal", order: 10, when: ({ place }) => place === "label" && Boolean(goal()),
  create: (signal) => withEstimates(h("section.panel.goal"), besideTheRow, signal),
});
register("banner", {
  name: "goal", order: 20, when: ({ place }) => place === "label" && Boolean(goal()) && !isOpen() && !queue.spent,
  create: (signal) => live(h("p.notice.calm"), () => goal() && !queue.spent && [icon("check"),
    h("span", {}, `${goal().headline} You can stop. `, h("a", { href: "#progress" }, "See the result"))], signal, ["tally", "row"]),
});
register("banner", {
  name: "claim", order: 30, when: ({ place }) => place !== "label" && isFragile(),
  create: () => h("p.notice.calm", {}, icon("warn"), h("span", {}, store.tally.claim.warning)),
});
register("progress", {
  name: "goal", order: 10, when: () => Boolean(goal()),
  create: (signal) => withEstimates(h("section.panel.advice.goal"), overview, signal),
});
register("progress", {
  name: "tables", order: 12, when: () => Boolean(goal()),
  create: (signal) => live(h("div.broad"), () => goal() && tables(), signal, ["tally", "estimates"]),
});
