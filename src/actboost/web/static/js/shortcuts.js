// The list of keyboard shortcuts. It names only those that work in this project, for this person.

import { isTags } from "./classes.js";
import { dialog, h, toast } from "./dom.js";
import { parts } from "./registry.js";
import { store } from "./store.js";

/** Each group's keys by what they do, or false for those that do not apply. */
function shortcuts() {
  const [chooses, isOwner] = [Boolean(store.project.input.choose), !store.project.labeller];
  return {
    Answering: {
      "Choose by the digit on a button": chooses && "1 … 0",
      "Choose by name: type its first letters, then": chooses && "Enter",
      "Add a new name: type it, then": chooses && !store.tally.closed && "Shift Enter",
      "Type a name that begins with a digit": chooses && "/",
      "Confirm the tags, or none": isTags() && "Enter",
      "Save what you typed": !chooses && "Enter",
      "Keep an answer that was queried": !chooses && "Shift Enter",
      "Accept the guess": store.tally.guess_sources > 0 && (isTags() ? "Alt Y" : "Enter"),
      "Skip the row": "→",
      Undo: "←",
      "Show the model’s prediction": isOwner && "Alt G",
      "Why this prediction?": isOwner && "Alt W",
      "Pin columns": "Alt C",
    },
    "Lists and the map": { Move: "↑ ↓", "Another list": "← →", "Open a row": "Enter", "Close it": "Esc" },
    Screens: Object.fromEntries(parts("view").map(({ name }) => [name, `Alt ${name[0]}`])),
  };
}

export function showShortcuts() {
  if (!store.project) return toast("The keys are listed once the project is set up.");
  dialog("shortcuts", "Keyboard shortcuts", Object.entries(shortcuts()).map(([title, group]) => [
    h("h3", {}, title),
    h("dl", {}, Object.entries(group).map(([name, keys]) =>
      keys && h("div", {}, h("dt", {}, name), h("dd", {}, keys.split(" ").map((key) => h("kbd", {}, key)))))),
  ]));
}
