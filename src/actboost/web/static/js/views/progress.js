// Progress: the goal or the advice on when to stop, above pictures of the model.

import { h } from "../dom.js";
import { bindKeys } from "../keys.js";
import { undoAndSay } from "../queue.js";
import { mount, register } from "../registry.js";

function progressView(signal) {
  const [top, wide, narrow, foot] = ["progress", "progress-wide", "progress-narrow", "progress-foot"]
    .map((slot) => mount(slot, signal).node);
  const view = h("div.stack", {}, top, h("div.pictures", {}, h("div.stack", {}, wide), h("div.stack", {}, narrow)), foot);
  bindKeys(view, (key) => key === "Alt+U" && undoAndSay, signal);
  return view;
}

register("view", { name: "Progress", order: 30, create: progressView });
