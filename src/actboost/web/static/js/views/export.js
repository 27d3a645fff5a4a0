// Downloading the table with a label on every row.

import { request } from "../api.js";
import { isNumber, isTags, nouns } from "../classes.js";
import { conflicts } from "../conflicts.js";
import { checkbox, count, field, form, h, icon, notice, number, panel, problem, radios, select, toast } from "../dom.js";
import { follow, live } from "../follow.js";
import { unsaved } from "../outbox.js";
import { mount, register, valuesOf } from "../registry.js";
import { store } from "../store.js";

const FORMATS = [
  ["csv", "CSV", "For any program"],
  ["xlsx", "Excel", "For a spreadsheet; nothing runs as a formula"],
];

const NO_SHARES = " Counting predicted labels does not give the table’s true shares. To measure those, choose that goal under Progress.";

const predicts = () => store.tally.predicts;

/** Save the reply to a request as a file called `name`, and return the response. */
export async function download(path, body, name) {
  if (unsaved.length || conflicts.size) throw new Error("Some answers are not saved yet, and would be missing.");
  const response = await request(path, body);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  toast(`Downloaded ${name}`);
  return response;
}

function summary() {
  const { labelled, rows } = store.tally;
  const given = store.tally.team ? "the team’s label" : "your label";
  return labelled === rows ? `All ${count(rows, "row")}, each with ${given}.`
    : `${count(rows, "row")}: ${number(labelled)} with ${given}` + (predicts()
      ? `, and ${number(rows - labelled)} with the model’s.` + (store.project.input.choose ? NO_SHARES : "")
      : ". Predictions mean nothing until two labels differ.");
}

function claimOrAdvice({ claim }) {
  if (claim) {
    const [headline, ...rest] = claim.text.split("\n");
    return h("p", {}, h(claim.active ? "b" : "span", {}, headline), " ", rest.join(" "));
  }
  return predicts() && store.tally.labelled < store.tally.rows &&
    h("p", {}, "Nobody has checked these predictions yet. To prove how accurate they are, ",
      h("a", { href: "#progress" }, "set a goal"), ".");
}

function downloadForm(signal) {
  const formats = radios("format", "Format", FORMATS);
  const format = () => formats.values().format;
  const options = mount("export-option", signal, { format });
  const claim = follow(h("div.claim"), () => `claim?latest=${Boolean(valuesOf(options).latest)}`, claimOrAdvice, signal);

  async function save() {
    const { headers } = await download("export", { format: format(), ...valuesOf(options) }, `${store.project.name}-labelled.${format()}`);
    const blank = Number(headers.get("Blank-Labels"));
    return [
      JSON.parse(headers.get("Notes")).map((text) => notice(text)),
      blank > 0 && problem(`The file holds all your labels, but the model failed and left ${count(blank, "row")} blank. The terminal says why.`),
    ];
  }

  const node = form("panel", [icon("download"), "Download"], save, claim, formats.node, options.node);
  node.addEventListener("change", () => {
    options.refresh();
    claim.reload();
  });
  return node;
}

/** What each column of the file means, given as `{name: meaning}`. */
export const fileColumns = (meanings) => h("section.panel", {}, h("h2", {}, "What the file holds"),
  h("table.glossary", {}, h("tbody", {}, Object.entries(meanings).map(([name, text]) =>
    h("tr", {}, h("th", { scope: "row" }, h("code", {}, name)), h("td", {}, text))))));

const glossary = () => fileColumns({
  row_id: "The row’s id, followed by your own columns",
  label: isTags() ? "Your tags, or else the model’s, separated by |; (none) if no tag applies" : "Your label, or else the model’s",
  source: "“given” or “predicted”",
  ...(isNumber() ? { "low, high": "The ends of the model’s 90% interval for a predicted number" }
    : { confidence: `How sure the model is of ${isTags() ? "all of a row’s predicted tags" : "a predicted label"}` }),
  ...(store.tally.team && { answers: "How many people answered. A label of theirs has a confidence too" }),
});

function batchChoice() {
  const numbers = Array.from({ length: store.tally.batches }, (_, i) => store.tally.batches - i);
  const list = select({}, [["", "All rows"], ...numbers.map((n) => [n, n > 1 ? `Batch ${n} of added rows` : "The first table"])], "");
  return { node: field("Rows", list), values: () => (list.value ? { batch: Number(list.value) } : {}) };
}

const option = (name, order, text, hint, when) =>
  register("export-option", { name, order, when, create: () => checkbox(name, text, hint) });

option("tag_columns", 5, "Add a column for each tag", "It holds 1 or 0, and is blank where you answered before the tag was added.", isTags);
register("export-option", {
  name: "probabilities", order: 10, when: () => !isNumber(),
  create: () => checkbox("probabilities", `Add a column with each ${nouns()[0]}’s probability`),
});
option("latest", 20, "Use the latest model in place of the predictions that the claim is about", null,
  () => Boolean(store.tally.goal?.frozen));
register("export-option", { name: "batch", order: 25, when: () => store.tally.batches > 1, create: batchChoice });
option("raw", 30, "Write every cell as it is",
  "Otherwise a cell that a spreadsheet would run as a formula, such as +44 20 or =A1, gets an apostrophe in front.",
  ({ format }) => format() === "csv");
register("export", {
  name: "heading", order: 10,
  create: (signal) => h("div.heading", {}, h("h1", {}, "Export"), live(h("p"), summary, signal)),
});
register("export", { name: "download", order: 30, create: downloadForm });
register("export", {
  name: "model", order: 95, when: predicts,
  create: () => panel("The model",
    ["With this file, ", h("code", {}, "actboost predict"), " labels other tables without the project. It holds no unlabelled row " +
      "and nobody’s name, but it does hold the labelled rows as numbers. No claim covers its predictions."],
    form("stack", "Get the model file", async () => void (await download("model", {}, `${store.project.name}.model`)))),
});
register("export", { name: "glossary", order: 90, create: glossary });
register("view", { name: "Export", order: 90, create: (signal) => h("div.stack.page", {}, mount("export", signal).node) });
