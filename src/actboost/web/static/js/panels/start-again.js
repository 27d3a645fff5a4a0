// The way back to the set-up, for someone who finds that the table was taken wrongly.

import { api } from "../api.js";
import { confirmed, h, toast } from "../dom.js";
import { unsaved } from "../outbox.js";
import { queue } from "../queue.js";
import { register } from "../registry.js";
import { session, store } from "../store.js";

/** The offer goes away after this many answers in the tab. */
const OFFER_ANSWERS = 20;

async function startAgain() {
  const text = "The table is set up afresh, with no answers. The project so far is kept beside it, under another name.";
  if (!(await confirmed("Start again?", text, "Start again"))) return;
  try {
    if (unsaved.length) throw new Error("Some answers are not saved yet. Try again once they are.");
    session.set("kept", (await api("setup/again", {})).kept);
    location.hash = "";
    location.reload();
  } catch (error) {
    toast(error.message, { stay: true });
  }
}

register("side", {
  name: "start-again", order: 90,
  when: ({ place }) => place === "label" && Boolean(store.project.can_start_again) && queue.done.length < OFFER_ANSWERS,
  create: () => h("p.note.aside", {}, "Wrong columns or header? ", h("button.link", { onclick: startAgain }, "Set up again")),
});
register("setup", {
  name: "kept", order: 0, when: () => Boolean(session.get("kept")),
  create: () => ({
    node: h("p.notice.calm", {}, `The earlier project is kept as ${session.get("kept")}.`),
    afterwards: () => session.remove("kept"),
  }),
});
