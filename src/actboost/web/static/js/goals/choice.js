// The question of what the labelling is for, in the set-up and in a dialog.
// The goals and their fields come from the server, so nothing here names a goal.

import { api } from "../api.js";
import { fold } from "../classes.js";
import { confirmed, dialog, field, form, h, note, panel, put, select } from "../dom.js";
import { queue, refill } from "../queue.js";
import { register } from "../registry.js";
import { setTally, store } from "../store.js";

const NO_GOAL = { kind: "", question: "Just label, and decide later when to stop", settings: [] };
const INCLUDED = /^(include|included|relevant|yes)$/i;

const isAmong = (names, wanted) => names.some((name) => fold(name) === fold(wanted));

/** For each kind of setting, `(setting, value, table)` gives its `node` and a way to `read` it. */
const FIELDS = {
  share({ name, label, advanced }, value) {
    const input = h("input", { type: "number", name, min: 0, max: 100, step: "any", required: true, value: +(100 * value).toFixed(4) });
    // A proof that is taken up again keeps its own confidence, unless another was asked for.
    const read = () => (advanced && input.value === input.defaultValue ? undefined : +(input.value / 100).toFixed(6));
    return { node: field(`${label}, in %`, input), read };
  },
  tolerance({ name, label }, value) {
    const input = h("input", {
      name, value, required: true, autocomplete: "off", placeholder: "such as 5, or 10%",
      pattern: "[^A-Za-z]*[0-9][^A-Za-z]*", title: "A number or a percentage, with no unit",
    });
    return { node: field(label, input), read: () => input.value };
  },
  class({ name, label }, value, { classes, screening }) {
    const input = h("input", { name, value, required: true, autocomplete: "off", list: "goal-classes" });
    const known = h("datalist", { id: "goal-classes" });
    function update() {
      put(known, classes().map((each) => h("option", { value: each })));
      // A default gives way to whatever is typed.
      if (screening) input.defaultValue = classes().length ? classes().find((each) => INCLUDED.test(each)) ?? "" : "include";
    }
    return { node: [field(label, input), known], read: () => input.value, update, wanted: () => input.value };
  },
  column({ name, label }, value, { columns }) {
    const names = [...new Set([...columns, ...(value && value !== "added" ? [value] : [])])];
    const list = select({ name }, [["", "No groups"], ...names.map((each) => [each, each]), ["added", "Each batch of added rows"]], value ?? "");
    return { node: field(label, list), read: () => list.value || undefined };
  },
  sources({ label }, value, { sources }) {
    const boxes = sources.map((each) => h("input", { type: "checkbox", value: each, checked: value?.includes(each) ?? true }));
    return {
      node: h("fieldset", {}, h("legend", {}, label), boxes.map((box) => h("label.check", {}, box, box.value))),
      read: () => boxes.filter((box) => box.checked).map((box) => box.value),
    };
  },
};

/** The choices among `offers()`. `request()` gives the body for the server, and `update()` redraws. */
function chooser(offers, table, current) {
  const list = h("div.goal-choices", { role: "radiogroup", "aria-label": "Goal" });
  const details = h("div.stack.goal-fields");
  const kind = () => list.querySelector(":checked")?.value ?? current?.kind ?? "";
  let [listed, chosen, fields] = [null, null, []];

  function update() {
    if (listed !== offers()) {
      const all = [...(listed = offers()), NO_GOAL];
      const checked = all.find((offer) => offer.kind === kind()) ?? NO_GOAL;
      put(list, all.map((offer) => h("label.check.choice", {},
        h("input", { type: "radio", name: "goal", value: offer.kind, checked: offer === checked }), offer.question)));
    }
    const offer = listed.find((each) => each.kind === kind()) ?? NO_GOAL;
    if (offer !== chosen) drawFields((chosen = offer));
    for (const each of fields) each.update?.();
  }

  function drawFields({ kind: shown, settings }) {
    const values = current?.kind === shown ? current.settings : {};
    fields = settings.map((setting) => ({ setting, ...FIELDS[setting.kind](setting, values[setting.name] ?? setting.default, table) }));
    const nodes = (advanced) => fields.filter(({ setting }) => setting.advanced === advanced).map(({ node }) => node);
    put(details, nodes(false).length > 0 && h("div.pair", {}, nodes(false)),
      nodes(true).length > 0 && h("details", {}, h("summary", {}, "More settings"), h("div.pair", {}, nodes(true))));
  }

  update();
  return {
    parts: [list, details], update,
    request: () => ({ kind: kind() || null, settings: Object.fromEntries(fields.map(({ setting, read }) => [setting.name, read()])) }),
    /** Ask before a slip in the name of a class would add one. */
    async isMeant(classes) {
      const wanted = fields.find((each) => each.wanted)?.wanted();
      return !wanted || !classes.length || isAmong(classes, wanted) || confirmed(`Add “${wanted}”?`,
        `No answer so far has that name. The others are ${classes.map((name) => `“${name}”`).join(", ")}.`, "Add it");
    },
  };
}

/** Follow another goal, or with a `kind` of null none. Returns false if the user keeps a met one. */
export async function setGoal(request, path = "goal") {
  const { goal } = store.tally;
  if (goal?.verdict === "met" && !(await confirmed("Replace the goal that is met?",
    `${goal.headline} The export and the report will no longer make that claim, and a new goal may need more answers. ` +
    (path === "goal" ? "The proof is kept, in case you set this goal again." : "This audit ends for good."), "Replace it"))) return false;
  setTally(await api(path, request));
  queue.keepGoing = false;
  refill();
  return true;
}

const groupings = (columns) => columns.filter(({ type }) => ["category", "ignore"].includes(type)).map(({ name }) => name);
const namesIn = ({ classes }) => classes.map(({ name }) => name);

export async function changeGoal() {
  const { offers, sources } = await api("goal/offers");
  const table = { classes: () => namesIn(store.tally), columns: groupings(store.project.columns), sources };
  const { parts, update, request, isMeant } = chooser(() => offers, table, store.tally.goal ?? { ...offers[0], settings: {} });

  async function submit() {
    if ((await isMeant(table.classes())) && (await setGoal(request()))) node.close();
  }

  const node = dialog("goal", "What do you want?",
    form("stack", "Set the goal", submit, parts, note("No answer is lost. If you return to an earlier goal, its proof carries on.")));
  node.addEventListener("change", update);
}

/** Like `actboost init`, the set-up sets no goal unless one is chosen. */
function goalQuestion(_, { preview, values, task }) {
  const { parts, update, request, isMeant } = chooser(() => task()[values().check ? "goals_if_checking" : "goals"], {
    classes: () => values().classes ?? [],
    columns: groupings(preview.columns),
    screening: /\.(ris|nbib)$/i.test(preview.file),
  });

  async function afterwards() {
    if (!request().kind) return;
    if (!(await isMeant(namesIn(await api("tally"))))) throw new Error("No goal is set. You can set one under Progress.");
    await api("goal", request());
  }

  const hint = "With a goal, actboost asks the rows that reach it, and tells you when to stop.";
  return { node: panel("What do you want?", hint, parts), update, afterwards };
}

register("setup", { name: "goal", order: 30, create: goalQuestion });
