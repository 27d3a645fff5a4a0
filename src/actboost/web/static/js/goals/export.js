// What a goal adds to the Export screen.

import { report } from "../api.js";
import { button, checkbox, h, icon, note, panel } from "../dom.js";
import { follow, live } from "../follow.js";
import { isReferences } from "../reference.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { download, fileColumns } from "../views/export.js";
import { setGoal } from "./choice.js";

const goal = () => store.tally.goal;
const hasShares = () => Boolean(goal()?.tables.some(({ name }) => name === "shares"));

const ROW_ID = { row_id: "The row’s id, followed by your own columns" };
const READ = { ...ROW_ID, label: "Your label; blank for a row that was not read" };

/** The columns of the goal's export, if they are not the usual ones. */
function ownColumns() {
  if (hasShares()) {
    return {
      group: "The group, or “(all)” for the whole table",
      class: "The class or tag",
      estimate: "Its estimated share, from 0 to 1",
      "low, high": "The ends of the interval that is proved to hold the share",
    };
  }
  if (goal()?.details.changed != null) {
    return {
      ...ROW_ID,
      label: "Your label, or else the old one",
      source: "“given” or “old”, or “predicted” where there was no old label",
      old_label: "The label that came with the table",
      check: "“changed”, “checked” or “unchecked”",
    };
  }
  if (goal()?.details.found == null) return null;
  return goal().settings.precision < 1 ? {
    ...READ,
    included: "“yes” for the rows that the claim is about, read or not",
    screening: "“found”, “included unread”, “unread”, “skipped” or “excluded”",
  } : {
    ...READ,
    screening: "“found”, “unread”, “skipped” or “excluded”",
    rank: "An unread row’s place, the likeliest first",
    copy_of: "The id of the row that this one repeats",
  };
}

/** A button that saves an export, or with no `body` the report, in a file whose name has this `ending`. */
const saver = (text, ending, body) => button([icon("download"), text],
  () => download(body ? "export" : "goal/report", body, `${store.project.name}-${ending}`).catch(report));

const offer = (title, hint, action) => h("section.panel", {}, h("div.toolbar", {}, h("div", {}, h("h2", {}, title), note(hint)), action));

function earlyStop({ proved }) {
  const lower = () => setGoal({ kind: goal().kind, settings: { ...goal().settings, accuracy: proved.accuracy } });
  return proved && [
    h("p", {}, proved.text),
    h("div.row", {},
      proved.accuracy && button(`Lower the goal to ${Math.round(100 * proved.accuracy)}%`, lower),
      saver("The proved rows", "proved.xlsx", { format: "xlsx", proved: true }),
      saver("The rest, to label", "unproved.xlsx", { format: "xlsx", unproved: true })),
  ];
}

register("export", {
  name: "heading", when: () => Boolean(ownColumns()),
  create: (signal) => h("div.heading", {}, h("h1", {}, "Export"), live(h("p"), () => goal() && `The file has ${goal().exports}.`, signal)),
});
register("export", {
  name: "references", order: 35, when: () => isReferences() && goal()?.details.found > 0,
  create: () => offer("The references found", "Each once, for Zotero, EndNote or Covidence.", saver("Save as RIS", "found.ris", { format: "ris" })),
});
register("export", {
  name: "early", order: 40, when: () => goal()?.verdict === "open" && "accuracy" in goal().settings && store.tally.labelled > 0,
  create: (signal) => panel("Stopping early?",
    "Part of the table may already be proved accurate enough. You can download that part, and give the rest to someone to label.",
    follow(h("div.stack.tight"), "goal/proved", earlyStop, signal)),
});
register("export", {
  name: "report", order: 45, when: () => goal()?.confidence != null,
  create: () => offer("The report", "The claim, with its method and the rows that were drawn.", saver("Save the report", "report.md")),
});
register("export", {
  name: "glossary", when: () => Boolean(ownColumns()), create: (signal) => live(h("div"), () => fileColumns(ownColumns() ?? {}), signal),
});
register("export-option", {
  name: "latest", when: hasShares, create: () => checkbox("latest", "Write every row with a label, in place of the shares"),
});
for (const name of ["probabilities", "tag_columns", "batch"]) register("export-option", { name, when: hasShares });
