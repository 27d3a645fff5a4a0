// The set-up's questions about columns: the id, the labels and guesses so far, and how each is read.

import { api } from "../api.js";
import { checkbox, count, field, h, note, number, put, radios, select } from "../dom.js";
import { register } from "../registry.js";

const TYPES = [["number", "Number"], ["category", "Category"], ["text", "Text"], ["date", "Date"], ["ignore", "Ignore"]];
const GUESS_NAME = /(^|[\s_.-])(guess|prediction|predicted|llm|gpt\w*)([\s_.-](label|class))?$/i;
const CONFIDENCE_NAME = /(^|[\s_.-])(conf|confidence|prob|probability|log_?prob)$/i;
const LISTED = 5;
/** What the labels of a full column can be. The first is the default, as it is for `actboost init`. */
const WHOSE = [
  ["label", "They are right", "Learn from them, and take them on trust"],
  ["check", "They may have mistakes", "Find and correct those"],
  ["guess", "A model guessed them", "Measure them, and improve on them"],
];

const columnChoice = ({ columns }, name, chosen, none = "None") =>
  select({ name }, [["", none], ...columns.map((column) => [column.name, column.name])], chosen);

const total = (counts) => counts.reduce((sum, [, n]) => sum + n, 0);

/** "12 labels: yes (7), no (5).", or nothing if there are none. */
function listing(counts, ...nouns) {
  const some = counts.slice(0, LISTED).map(([name, n]) => `${name} (${number(n)})`).join(", ");
  return counts.length && `${count(total(counts), ...nouns)}: ${some}${counts.length > LISTED ? ` and ${counts.length - LISTED} more` : ""}.`;
}

/** A field whose hint gives way to `describe(reply)`, once the server has read the chosen column at `path`. */
function previewed({ preview, values }, label, choice, hint, path, describe, onreply) {
  const node = field(label, choice, hint);
  let asked = null;

  async function update() {
    const { classes, task } = values();
    const body = { column: choice.value, classes, task, reading: preview.reading };
    const outline = JSON.stringify(body);
    if (outline === asked) return;
    asked = outline;
    const reply = body.column ? await api(path, body).catch((error) => error) : null;
    if (asked !== outline) return;
    put(node.lastChild, reply ? reply.message ?? describe(reply) : hint);
    onreply?.(reply);
  }

  return { node, update };
}

function rolesQuestion(_, context) {
  const { preview } = context;
  const id = columnChoice(preview, "id_column", preview.id, "Number the rows");
  const label = columnChoice(preview, "label", preview.label);
  const whose = radios("whose", "Whose labels are these?", WHOSE);
  const asking = h("div.stack.tight", { hidden: true }, h("b", {}, "Every row has a label. Whose labels are these?"), whose.node);
  const asGuesses = whose.node.lastChild;
  const column = (role) => ((asking.hidden ? "label" : whose.values().whose) === role && label.value) || null;
  context.guessedLabels = () => column("guess");

  function ask(isFull) {
    if (asking.hidden !== isFull) return;
    asking.hidden = !isFull;
    asking.dispatchEvent(new Event("change", { bubbles: true }));
  }

  const labels = previewed(context, "Labels so far", label, "A column in which some rows already have a label.", "setup/labels",
    ({ counts, notes }) => [listing(counts, "label") || "This column has no labels yet.", ...notes].join(" "),
    (reply) => ask(total(reply?.counts ?? []) === preview.rows));
  return {
    node: h("section.panel", {}, h("div.pair", {}, field("Id column", id, "Names each row in the page and the export."), labels.node), asking),
    values: () => ({ id: id.value || null, label: column("label"), check: column("check") }),
    roles: () => ({ [id.value]: "The id", [label.value]: column("check") ? "The labels to check" : "The labels" }),
    update() {
      asGuesses.hidden = !context.task().choose;
      if (asGuesses.hidden && whose.values().whose === "guess") whose.node.querySelector("input").checked = true;
      labels.update();
    },
  };
}

function guessQuestion(_, context) {
  const choice = (name, pattern) =>
    columnChoice(context.preview, name, context.preview.columns.find((column) => pattern.test(column.name))?.name);
  const [guess, confidence] = [choice("guess", GUESS_NAME), choice("guess_confidence", CONFIDENCE_NAME)];
  const guessField = previewed(context, "Guesses so far", guess,
    "A column from a language model, an older model or rules. It is checked, never taken on trust.", "setup/guesses",
    ({ counts, stray }) => [listing(counts, "guess", "guesses") || "No cell of this column names a class.",
      stray > 0 && ` ${count(stray, "cell")} with other text will count as no guess.`]);
  const confidenceField = field("Their confidence", confidence, "A probability, a percentage, a log-probability, or high, medium and low.");
  const rated = () => (guess.value && confidence.value) || null;
  return {
    node: h("section.panel", {}, h("div.pair", {}, guessField.node, confidenceField)),
    values: () => ({ guess: guess.value || null, guess_confidence: rated() }),
    roles: () => ({ [guess.value]: "The guesses", [rated() ?? ""]: "Their confidence" }),
    update() {
      const labels = context.guessedLabels();
      if (labels || guess.disabled) guess.value = labels ?? "";
      guess.disabled = Boolean(labels);
      confidenceField.hidden = !guess.value;
      guessField.update();
    },
  };
}

function typesQuestion(_, { preview, roles }) {
  const lines = preview.columns.map((column) => {
    const choices = column.type === "vector" ? [["vector", "Vector"], TYPES.at(-1)] : TYPES;
    const type = select({ "aria-label": `Read ${column.name} as` }, choices, column.type);
    const role = h("span.role");
    const node = h("tr", {},
      h("th", { scope: "row" }, h("div.clip", { title: column.name }, column.name),
        column.note && h("div.note", {}, column.note)),
      h("td.examples", {}, h("div.clip", {}, column.examples.map((cell) => h("bdi", {}, cell)))),
      h("td.type", {}, type, role));
    return { column, type, role, node };
  });

  function update() {
    const taken = roles();
    for (const { column, type, role, node } of lines) {
      type.hidden = Object.hasOwn(taken, column.name);
      put(role, type.hidden && taken[column.name]);
      node.classList.toggle("ignored", !type.hidden && type.value === "ignore");
    }
  }

  const changed = () => lines.filter(({ column, type }) => !type.hidden && type.value !== column.type);
  return {
    node: h("section.panel", {}, h("h2", {}, "Columns"),
      note("The model does not learn from an ignored column, but you still see it and export it."),
      h("table.columns", {},
        h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Name"),
          h("th.examples", { scope: "col" }, "Examples"), h("th.type", { scope: "col" }, "Read as"))),
        h("tbody", {}, lines.map((line) => line.node)))),
    values: () => ({ types: Object.fromEntries(changed().map(({ column, type }) => [column.name, type.value])) }),
    update,
  };
}

const hasText = ({ preview, values, roles }) =>
  preview.columns.some(({ name, type }) => (values().types?.[name] ?? type) === "text" && !Object.hasOwn(roles(), name));

function embedQuestion(_, context) {
  const { offer, installed } = context.preview.embedding;
  const box = checkbox("embed", "Read the text with a sentence model", installed ? offer : `${offer} First install actboost’s text extra.`);
  box.node.querySelector("input").disabled = !installed;
  const node = h("section.panel", {}, box.node);
  return { node, values: () => (node.hidden ? {} : box.values()), update: () => (node.hidden = !hasText(context)) };
}

// Before the goal, because labels that are to be checked change the goals on offer.
register("setup", { name: "roles", order: 25, create: rolesQuestion });
register("setup", { name: "guesses", order: 45, when: ({ task }) => Boolean(task().choose), create: guessQuestion });
register("setup", { name: "embed", order: 50, create: embedQuestion });
register("setup", { name: "types", order: 80, create: typesQuestion });
