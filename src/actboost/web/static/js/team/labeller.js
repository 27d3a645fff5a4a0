// What only an invited person sees: the task, and the name under which they answer.

import { isShutOut } from "../api.js";
import { h, notice } from "../dom.js";
import { live } from "../follow.js";
import { queue, refill } from "../queue.js";
import { register } from "../registry.js";
import { store } from "../store.js";

/** With nothing to label, the page asks this often, in milliseconds, whether others left some. */
const LOOK_AGAIN = 10_000;
/** The task is shown until they have given this many answers. */
const INTRODUCTION_ANSWERS = 3;

const isInvited = ({ place }) => place === "label" && Boolean(store.project.labeller);

function introduction() {
  const { name, labeller, input } = store.project;
  const how = { one: "Click the answer, or press its digit.", many: `Turn on every ${input.nouns[0]} that applies, then confirm.` };
  return notice("Welcome, ", h("bdi", {}, labeller), ". You are labelling the rows of ", h("bdi", {}, name),
    ". For each row, answer this: ", h("b", {}, input.question), ` ${how[input.choose] ?? "Type the answer, and press Enter."} `,
    "Skip a row if you cannot tell. Each answer is saved at once, so you can stop at any time.");
}

register("banner", {
  name: "task", order: 10, shared: true, create: introduction,
  when: (context) => isInvited(context) && store.tally.labelled < INTRODUCTION_ANSWERS,
});
register("side", {
  name: "labeller", order: 90, shared: true, when: isInvited,
  create: (signal) => live(h("p.note.aside"),
    () => !isShutOut() && ["Your answers are saved as ", h("b", {}, store.project.labeller), "."], signal, ["connection"]),
});

setInterval(() => store.project?.labeller && queue.spent && !document.hidden && refill(), LOOK_AGAIN);
