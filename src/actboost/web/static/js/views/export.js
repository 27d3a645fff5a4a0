// Downloading the table with a label on every row.

import { request } from "../api.js";
import { conflicts } from "../conflicts.js";
import { checkbox, count, field, h, icon, number, problem, put, select, toast } from "../dom.js";
import { follow, live } from "../follow.js";
import { unsaved } from "../outbox.js";
import { mount, register, valuesOf } from "../registry.js";
import { store } from "../store.js";

const FORMATS = [
  ["csv", "CSV", "For any program"],
  ["xlsx", "Excel", "For a spreadsheet; nothing runs as a formula"],
];

const NO_SHARES = " Counting predicted labels does not give the table’s shares; there is a goal for measuring those.";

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
  const outcome = h("div.stack.tight", { hidden: true });
  const button = h("button.primary", {}, icon("download"), "Download");
  const formats = h("div.pair", { role: "radiogroup", "aria-label": "Format" }, FORMATS.map(([value, name, note], i) =>
    h("label.check.choice", {}, h("input", { type: "radio", name: "format", value, checked: !i }),
      h("span", {}, h("b", {}, name), h("span.note", {}, note)))));
  const format = () => formats.querySelector(":checked").value;
  const options = mount("export-option", signal, { format });
  const claim = follow(h("div.claim"), () => `claim?latest=${Boolean(valuesOf(options).latest)}`, claimOrAdvice, signal);

  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = outcome.hidden = true;
    button.lastChild.data = "Preparing…";
    try {
      const { headers } = await download("export", { format: format(), ...valuesOf(options) },
        `${store.project.name}-labelled.${format()}`);
      const blank = Number(headers.get("Blank-Labels"));
      put(outcome, JSON.parse(headers.get("Notes") ?? "[]").map((note) => h("p.notice.calm", {}, note)),
        blank > 0 && problem(
          `The file holds all your labels, but the model failed and left ${count(blank, "row")} blank. The terminal says why.`));
    } catch (error) {
      put(outcome, problem(error.message));
    }
    outcome.hidden = !outcome.children.length;
    button.disabled = false;
    button.lastChild.data = "Download";
  }

  function onchange() {
    options.refresh();
    claim.reload();
  }

  return h("form.panel", { onsubmit, onchange }, formats, options.node, h("div.row", {}, button), outcome, claim);
}

/** What each column of the file means, given as `{name: meaning}`. */
export const fileColumns = (meanings) => h("section.panel", {}, h("h2", {}, "What the file holds"),
  h("table.glossary", {}, h("tbody", {}, Object.entries(meanings).map(([name, text]) =>
    h("tr", {}, h("th", { scope: "row" }, h("code", {}, name)), h("td", {}, text))))));

/** The usual columns. `last` explains those after `source`. */
export const glossary = (last, label = "Your label, or else the model’s") => fileColumns({
  row_id: "The row’s id, followed by your own columns", label, source: "“given” or “predicted”", ...last,
  ...(store.tally.team && { answers: "How many people answered. A label of theirs has a confidence too" }),
});

function batchChoice() {
  const numbers = Array.from({ length: store.tally.batches }, (_, i) => store.tally.batches - i);
  const list = select({}, [["", "All rows"], ...numbers.map((n) => [n, n > 1 ? `Batch ${n} of added rows` : "The first table"])], "");
  return { node: field("Rows", list), values: () => (list.value ? { batch: Number(list.value) } : {}) };
}

const option = (name, order, text, hint, when) =>
  register("export-option", { name, order, when, create: () => checkbox(name, text, hint) });

option("probabilities", 10, "Add a column with each class’s probability");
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
register("export", { name: "glossary", order: 90, create: () => glossary({ confidence: "How sure the model is of a predicted label" }) });
register("view", { name: "Export", order: 90, create: (signal) => h("div.stack.page", {}, mount("export", signal).node) });
