// What a goal adds to the Export screen.

import { request } from "../api.js";
import { checkbox, h, icon, problem, put } from "../dom.js";
import { follow, live } from "../follow.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { download, fileColumns } from "../views/export.js";
import { setGoal } from "./choice.js";
import { button, failed } from "./progress.js";

const goal = () => store.tally.goal;
const hasShares = () => Boolean(goal()?.tables.some(({ name }) => name === "shares"));
const includesUnread = () => goal()?.settings.precision < 1;
const checks = () => goal()?.details.changed != null;

async function downloadReport() {
  const href = URL.createObjectURL(await (await request("goal/report")).blob());
  h("a", { href, download: `${store.project.name}-report.md` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function earlyStop(signal) {
  const outcome = h("div", { hidden: true });
  const save = (part) => () => download("export", { format: "xlsx", [part]: true }, `${store.project.name}-${part}.xlsx`).then(
    () => (outcome.hidden = true), (error) => (put(outcome, problem(error.message)).hidden = false));
  const settle = (accuracy) => () => setGoal({ kind: goal().kind, settings: { ...goal().settings, accuracy } }).catch(failed);
  const choices = ({ proved }) => proved && [
    h("p", {}, proved.text),
    h("div.row", {},
      proved.accuracy && button(`Lower the goal to ${Math.round(100 * proved.accuracy)}%`, settle(proved.accuracy)),
      button([icon("download"), "The proved rows"], save("proved")),
      button([icon("download"), "The rest, to label"], save("unproved"))),
  ];
  return h("section.panel", {}, h("h2", {}, "Stopping early?"),
    h("p.note", {}, "You can hand on only the rows that are proved to reach your accuracy together, and give the rest to a person."),
    follow(h("div.stack.tight"), "goal/proved", choices, signal), outcome);
}

register("export", {
  name: "heading", when: () => Boolean(goal()) && (hasShares() || "wanted" in goal().settings || checks()),
  create: (signal) => h("div.heading", {}, h("h1", {}, "Export"), live(h("p"), () => goal() && `The file has ${goal().exports}.`, signal)),
});
register("export", {
  name: "early", order: 40, create: earlyStop,
  when: () => goal()?.verdict === "open" && "accuracy" in goal().settings && store.tally.labelled > 0,
});
register("export", {
  name: "report", order: 45, when: () => goal()?.confidence != null,
  create: () => h("section.panel", {}, h("div.toolbar", {},
    h("div", {}, h("h2", {}, "The report"), h("p.note", {}, "The claim, with its method and the rows that were drawn.")),
    button([icon("download"), "Save the report"], () => downloadReport().catch(failed)))),
});
register("export-option", {
  name: "latest", when: hasShares, create: () => checkbox("latest", "Write every row with a label, in place of the shares"),
});
for (const name of ["probabilities", "tag_columns", "batch"]) register("export-option", { name, when: hasShares });
register("export", { name: "glossary", when: hasShares, create: () => fileColumns({
  group: "The group, or “(all)” for the whole table",
  class: "The class or tag",
  estimate: "Its estimated share, from 0 to 1",
  "low, high": "The ends of the interval that is proved to hold the share",
}) });
register("export", { name: "glossary", when: includesUnread, create: () => fileColumns({
  row_id: "The row’s id, followed by your own columns",
  label: "Your label; blank for a row that was not read",
  included: "“yes” for the rows that the claim is about, read or not",
  screening: "“found”, “included unread”, “unread”, “skipped” or “excluded”",
}) });
register("export", { name: "glossary", when: checks, create: () => fileColumns({
  row_id: "The row’s id, followed by your own columns",
  label: "Your label, or else the old one",
  source: "“given” or “old”, or “predicted” where there was no old label",
  old_label: "The label that came with the table",
  check: "“changed”, “checked” or “unchecked”",
}) });
