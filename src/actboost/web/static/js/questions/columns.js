// The set-up's questions about columns: the id, the labels and guesses so far, and how each is read.

import { api } from "../api.js";
import { count, field, h, note, number, put, select } from "../dom.js";
import { register } from "../registry.js";

const TYPES = [["number", "Number"], ["category", "Category"], ["text", "Text"], ["date", "Date"], ["ignore", "Ignore"]];
const GUESS_NAME = /(^|[\s_.-])(guess|prediction|predicted|llm|gpt\w*)([\s_.-](label|class))?$/i;
const CONFIDENCE_NAME = /(^|[\s_.-])(conf|confidence|prob|probability|log_?prob)$/i;
const LISTED = 5;

const columnChoice = ({ columns }, name, chosen, none = "None") =>
  select({ name }, [["", none], ...columns.map((column) => [column.name, column.name])], chosen);

/** "12 labels: yes (7), no (5).", or nothing if there are none. */
function listing(counts, ...nouns) {
  const total = counts.reduce((sum, [, n]) => sum + n, 0);
  const some = counts.slice(0, LISTED).map(([name, n]) => `${name} (${number(n)})`).join(", ");
  return total && `${count(total, ...nouns)}: ${some}${counts.length > LISTED ? ` and ${counts.length - LISTED} more` : ""}.`;
}

/** A field whose hint gives way to `describe(reply)`, once the server has read the chosen column at `path`. */
function previewed({ preview, values }, label, choice, hint, path, describe) {
  const node = field(label, choice, hint);
  let asked = null;

  async function update() {
    const { classes, task } = values();
    const body = { column: choice.value, classes, task, reading: preview.reading };
    const outline = JSON.stringify(body);
    if (outline === asked) return;
    asked = outline;
    const words = body.column ? await api(path, body).then(describe, (error) => error.message) : hint;
    if (asked === outline) put(node.lastChild, words);
  }

  return { node, update };
}

function rolesQuestion(_, context) {
  const { preview } = context;
  const id = columnChoice(preview, "id_column", preview.id, "Number the rows");
  const label = columnChoice(preview, "label", preview.label);
  const { node, update } = previewed(context, "Labels so far", label, "A column in which some rows already have a label.", "setup/labels",
    ({ counts, notes }) => [listing(counts, "label") || "This column has no labels yet.", ...notes].join(" "));
  return {
    node: h("section.panel", {}, h("div.pair", {}, field("Id column", id, "Names each row in the page and the export."), node)),
    values: () => ({ id: id.value || null, label: label.value || null }),
    roles: () => ({ [id.value]: "The id", [label.value]: "The labels" }),
    update,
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

register("setup", { name: "roles", order: 40, create: rolesQuestion });
register("setup", { name: "guesses", order: 45, when: ({ task }) => Boolean(task().choose), create: guessQuestion });
register("setup", { name: "types", order: 80, create: typesQuestion });
