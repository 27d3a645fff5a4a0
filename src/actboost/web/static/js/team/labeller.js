// The page of an invited labeller: their rows and their own answers, and nothing else.

import { isShutOut } from "../api.js";
import { h } from "../dom.js";
import { live } from "../follow.js";
import { isSecondOpinion, queue, refill } from "../queue.js";
import { register, restrict } from "../registry.js";
import { store } from "../store.js";

/** With nothing to label, the page asks this often, in milliseconds, whether others left some. */
const LOOK_AGAIN = 10_000;

/** In these slots a labeller gets only the parts named. The server refuses the rest anyway. */
const SHOWN = {
  view: ["Label", "Review"],
  list: ["history", "skipped"],
  banner: ["model", "task"],
  side: ["descriptions", "latest", "labeller"],
  "row-note": ["guess"],
};

const OWNERS_KEYS = ["Show the model’s prediction", "Why this prediction?"];

const forLabellers = (slot, name) => SHOWN[slot]?.includes(name) ?? !OWNERS_KEYS.includes(name);

restrict((slot, { name }, context) =>
  store.project?.labeller ? forLabellers(slot, name) : !(name === "why" && isSecondOpinion(context?.card)));

register("side", {
  name: "labeller", order: 90, when: ({ place }) => place === "label" && Boolean(store.project.labeller),
  create: (signal) => live(h("p.note.aside"),
    () => !isShutOut() && ["Your answers are saved as ", h("b", {}, store.project.labeller), "."], signal, ["connection"]),
});

/** An invited person is told the task until they have given this many answers. */
const INTRODUCTION_ANSWERS = 3;

function introduction() {
  const { name, labeller, input } = store.project;
  const how = { one: "Click the answer, or press its digit.", many: `Turn on every ${input.nouns[0]} that applies, then confirm.` };
  return h("div.notice.calm", {}, h("p", {}, "Welcome, ", h("bdi", {}, labeller), ". You are labelling the rows of ", h("bdi", {}, name),
    ". For each row, answer this: ", h("b", {}, input.question), ` ${how[input.choose] ?? "Type the answer, and press Enter."} `,
    "Skip a row if you cannot tell. Each answer is saved at once, so you can stop at any time."));
}

register("banner", {
  name: "task", order: 10, create: introduction,
  when: ({ place }) => place === "label" && Boolean(store.project.labeller) && store.tally.labelled < INTRODUCTION_ANSWERS,
});

setInterval(() => store.project?.labeller && queue.spent && !document.hidden && refill(), LOOK_AGAIN);
