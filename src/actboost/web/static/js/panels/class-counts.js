// Labels per class, and renaming or merging a class.

import { api } from "../api.js";
import { chip, classList, colour, nouns } from "../classes.js";
import { confirmed, count, dialog, field, h, iconButton, number, panel, percent, problem, put } from "../dom.js";
import { live } from "../follow.js";
import { register } from "../registry.js";
import { emit, setTally } from "../store.js";

const confirmMerge = (clash) =>
  confirmed(`Merge “${clash.old}” into “${clash.new}”?`,
    `“${clash.old}” has ${count(clash.old_count, "label")} and “${clash.new}” has ${number(clash.new_count)}. ` +
    `All of them will be “${clash.new}”. This cannot be undone.`, `Merge the two ${nouns()[1]}`);

function rename(old) {
  const input = h("input", { value: old, required: true, autofocus: true, maxlength: 200 });
  const outcome = h("div");

  async function attempt(merge) {
    try {
      setTally(await api("classes/rename", { old, new: input.value, merge }));
      emit("elsewhere");
      node.close();
    } catch (error) {
      if (!error.reply?.merge) put(outcome, problem(error.message));
      else if (await confirmMerge(error.reply.merge)) await attempt(true);
    }
  }

  const submit = h("button.primary", {}, "Rename");
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await attempt(false);
    submit.disabled = false;
  };
  const node = dialog("rename", `Rename “${old}”`, h("form.stack", { onsubmit },
    field("New name", input, `Give another ${nouns()[0]}’s name to merge the two.`),
    h("div.row", {}, outcome, submit)));
  input.select();
}

function classBars() {
  const classes = classList();
  const most = Math.max(1, ...classes.map((c) => c.count));
  if (!classes.length) return h("p.note", {}, `No ${nouns()[1]} yet.`);
  return h("ul.bars", {}, classes.map((c) =>
    h("li", { style: { "--class": colour(c.index) } }, chip(c.name),
      h("div.meter", {}, c.count > 0 && h("i", { style: { width: percent(c.count / most, 1) } })),
      h("span.amount", {}, number(c.count)),
      iconButton("pen", `Rename or merge ${c.name}`, () => rename(c.name)))));
}

register("progress-narrow", {
  name: "classes", order: 10,
  create: (signal) => panel(`Labels per ${nouns()[0]}`,
    "The rows were picked, so these counts are not the table’s shares. There is a goal for measuring those.",
    live(h("div"), classBars, signal)),
});
