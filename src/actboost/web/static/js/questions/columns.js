// The set-up's questions about columns: the id, the labels so far, and how each is read.

import { api } from "../api.js";
import { count, field, h, number, put, select } from "../dom.js";
import { register } from "../registry.js";

const TYPES = [
  ["number", "Number"], ["category", "Category"], ["text", "Text"], ["date", "Date"],
  ["ignore", "Ignore"],
];
const LISTED = 5;

function labelSummary({ counts, notes = [] }) {
  const total = counts.reduce((sum, [, n]) => sum + n, 0);
  const some = counts.slice(0, LISTED).map(([name, n]) => `${name} (${number(n)})`).join(", ");
  const more = counts.length > LISTED ? ` and ${counts.length - LISTED} more` : "";
  return [total ? `${count(total, "label")}: ${some}${more}.` : "This column has no labels yet.", ...notes].join(" ");
}

function rolesQuestion(signal, { preview, values }) {
  const names = preview.columns.map(({ name }) => [name, name]);
  const id = select({}, [["", "Number the rows"], ...names], preview.id);
  const label = select({}, [["", "None"], ...names], preview.label);
  const labelField = field("Labels so far", label, " ");
  let asked = null;

  async function update() {
    const { classes, task } = values();
    const body = { column: label.value, classes, task, reading: preview.reading };
    const outline = JSON.stringify(body);
    if (outline === asked) return;
    asked = outline;
    const words = !body.column ? "A column in which some rows already have a label."
      : await api("setup/labels", body).then(labelSummary, (error) => error.message);
    if (asked === outline && !signal.aborted) put(labelField.lastChild, words);
  }

  return {
    node: h("section.panel", {},
      h("div.pair", {}, field("Id column", id, "Names each row in the page and the export."), labelField)),
    values: () => ({ id: id.value || null, label: label.value || null }),
    roles: () => ({ [id.value]: "The id", [label.value]: "The labels" }),
    update,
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
      h("p.note", {}, "The model does not learn from an ignored column, but you still see it and export it."),
      h("table.columns", {},
        h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Name"),
          h("th.examples", { scope: "col" }, "Examples"), h("th.type", { scope: "col" }, "Read as"))),
        h("tbody", {}, lines.map((line) => line.node)))),
    values: () => ({ types: Object.fromEntries(changed().map(({ column, type }) => [column.name, type.value])) }),
    update,
  };
}

register("setup", { name: "roles", order: 40, create: rolesQuestion });
register("setup", { name: "types", order: 80, create: typesQuestion });
