// A search for one class: found against read, what may remain, and the export of what was found.

import { foundChart } from "../charts.js";
import { figure, h, icon, number, panel, problem, put } from "../dom.js";
import { isReferences } from "../reference.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { download, fileColumns } from "../views/export.js";
import { estimated, withEstimates } from "./progress.js";

const finding = () => Boolean(store.tally.goal?.details.curve);
const counts = () => store.tally.goal.details;

/** The model's estimate of the wanted rows that are unread, or null. */
const remaining = () => estimated()?.details.remaining ?? null;

function curve() {
  const { curve: points, distinct, found, read, most_missed: most } = counts();
  if (!found) return h("div.empty.small", {}, h("p", {}, "The curve starts with the first row found."));
  const [low, high] = estimated()?.details.remaining_range ?? [];
  const total = found + Math.min(remaining() ?? 0, most);
  return [
    foundChart(points, distinct, total, `Found ${found} in ${read} rows read, of ${distinct}.`),
    h("dl.figures", {},
      figure(number(found), "Found", `in ${number(read)} rows read`),
      figure(number(most), "Missed, at most", store.tally.goal.proving ? "proved" : "every unread row, until some are sampled"),
      figure(remaining() == null ? "–" : number(Math.round(remaining())), "Still to find",
        remaining() == null ? "too early to estimate" : `an estimate; perhaps ${number(low)} to ${number(high)}`)),
  ];
}

const firstExample = () => h("p.notice.calm", {}, h("span", {},
  `Rows are ranked once one “${counts().wanted}” is found. If you know what one would say, `,
  h("a", { href: "#review/search" }, "search for it"), "."));

function references() {
  const outcome = h("div", { hidden: true });
  const save = () => download("export", { format: "ris" }, `${store.project.name}-found.ris`).then(
    () => (outcome.hidden = true), (error) => (put(outcome, problem(error.message)).hidden = false));
  return h("section.panel", {}, h("div.toolbar", {},
    h("div", {}, h("h2", {}, "The references found"), h("p.note", {}, "Each once, for Zotero, EndNote or Covidence.")),
    h("button", { type: "button", onclick: save }, icon("download"), "Save as RIS")), outcome);
}

register("banner", {
  name: "first example", order: 30, create: firstExample,
  when: ({ place }) => place === "label" && finding() && !counts().found && !store.tally.guess_sources,
});
// The map and the settling of predictions are about a classifier, which a search does not use.
register("progress-wide", {
  name: "map", when: finding,
  create: (signal) => panel("Found against read", "Beside what reading in random order would find.",
    withEstimates(h("div.stack.recall"), () => finding() && curve(), signal)),
});
register("progress-narrow", { name: "settling", when: finding });
register("export", { name: "references", order: 35, when: () => finding() && isReferences() && counts().found > 0, create: references });
register("export", { name: "glossary", when: finding, create: () => fileColumns({
  row_id: "The row’s id, followed by your own columns",
  label: "Your label; blank for a row that was not read",
  screening: "“found”, “unread”, “skipped” or “excluded”",
  rank: "An unread row’s place, the likeliest first",
  copy_of: "The id of the row that this one repeats",
}) });
