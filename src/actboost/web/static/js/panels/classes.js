// The classes: how many labels each has, its name, and its description.

import { api } from "../api.js";
import { chip, classList, colour, nouns } from "../classes.js";
import { button, confirmed, count, dialog, field, form, h, iconButton, meter, note, number, panel } from "../dom.js";
import { live } from "../follow.js";
import { register } from "../registry.js";
import { emit, isAllLabelled, setTally, store } from "../store.js";

const confirmMerge = (clash) =>
  confirmed(`Merge “${clash.old}” into “${clash.new}”?`,
    `“${clash.old}” has ${count(clash.old_count, "label")} and “${clash.new}” has ${number(clash.new_count)}. ` +
    `All of them will be “${clash.new}”. This cannot be undone.`, `Merge the two ${nouns()[1]}`);

function rename(old) {
  const input = h("input", { value: old, required: true, autofocus: true });

  async function save(merge = false) {
    try {
      setTally(await api("classes/rename", { old, new: input.value, merge }));
      emit("elsewhere");
      node.close();
    } catch (error) {
      if (!error.reply?.merge) throw error;
      if (await confirmMerge(error.reply.merge)) await save(true);
    }
  }

  const node = dialog("rename", `Rename “${old}”`,
    form("stack", "Rename", save, field("New name", input, `Give another ${nouns()[0]}’s name to merge the two.`)));
  input.select();
}

function describe() {
  const boxes = store.tally.classes.map(({ name, description }) => h("textarea", { title: name, rows: 2 }, description));

  async function save() {
    const changed = boxes.filter((box) => box.value !== box.defaultValue).map((box) => [box.title, box.value]);
    setTally(await api("classes/describe", { descriptions: Object.fromEntries(changed) }));
    node.close();
  }

  const node = dialog("medium", `Describe the ${nouns()[1]}`, form("stack", "Save", save,
    note(`Everyone sees these while labelling. Say where the line between two ${nouns()[1]} runs.`),
    boxes.map((box) => field(box.title, box))));
}

export const describeButton = () => store.tally.classes.length > 0 && button(`Describe the ${nouns()[1]}`, describe);

function bars() {
  const classes = classList();
  const most = Math.max(1, ...classes.map((c) => c.count));
  if (!classes.length) return note(`No ${nouns()[1]} yet.`);
  return h("ul.bars", {}, classes.map((c) =>
    h("li", { style: { "--class": colour(c.index) } }, chip(c.name), meter(c.count / most), h("span.amount", {}, number(c.count)),
      iconButton("pen", `Rename or merge ${c.name}`, () => rename(c.name)))));
}

const described = () => store.tally.classes.filter((c) => c.description);
const meanings = () => described().map(({ name, description }) =>
  h("div", {}, h("dt", {}, chip(name)), h("dd", { dir: "auto" }, description)));

register("progress-narrow", {
  name: "classes", order: 10, when: () => Boolean(store.project.input.choose),
  create: (signal) => panel(`Labels per ${nouns()[0]}`,
    !isAllLabelled() && "The rows were not picked evenly, so these counts are not the table’s shares.",
    live(h("div"), bars, signal)),
});
register("side", {
  name: "descriptions", order: 10, shared: true, when: () => described().length > 0,
  create: (signal, { place }) => h("section.panel", {},
    h("div.toolbar", {}, h("h2", {}, `What the ${nouns()[1]} mean`),
      !store.project.labeller && place !== "dialog" && iconButton("pen", "Edit the descriptions", describe)),
    live(h("dl.meanings"), meanings, signal)),
});
