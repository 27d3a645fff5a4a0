// The set-up of a new table. Its questions come from the registry.

import { api, report } from "../api.js";
import { confirmed, count, form, h, notice, put, toast } from "../dom.js";
import { unsaved } from "../outbox.js";
import { queue } from "../queue.js";
import { mount, register, valuesOf } from "../registry.js";
import { session, store } from "../store.js";

/** What the user has entered, oldest first, by the name of its control. It outlasts a new preview. */
const entered = new Map();

const nameOf = (control) => control.name || control.ariaLabel || control.labels[0]?.querySelector("span")?.textContent;

function remember({ target }) {
  entered.delete(nameOf(target));
  entered.set(nameOf(target), { value: target.value, checked: target.checked });
}

/** Enter it all again, in order, since one answer can bring up the control for the next. */
function enterAgain(node) {
  for (const [name, { value, checked }] of [...entered]) {
    const control = [...node.querySelectorAll("input, select")].find((each) => nameOf(each) === name &&
      (each.type !== "radio" || each.value === value) && (!each.options || [...each.options].some((option) => option.value === value)));
    if (!control) continue;
    Object.assign(control, { value, checked });
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

/** The form for one reading of the table. `readAgain(reading)` asks for another. */
function setupForm(signal, preview, { readAgain, done }) {
  let questions = null;
  const context = {
    preview, readAgain,
    values: () => (questions ? valuesOf(questions) : {}),
    task: () => preview.tasks.find(({ name }) => name === context.values().task) ?? preview.tasks[0],
    roles: () => Object.assign({}, ...(questions?.items() ?? []).map((item) => item.roles?.())),
  };
  questions = mount("setup", signal, context);

  function onchange() {
    questions.refresh();
    for (const item of questions.items()) item.update?.();
  }

  async function create() {
    await api("setup", context.values());
    for (const item of questions.items()) await Promise.resolve(item.afterwards?.()).catch(report);
    session.remove("kept");
    done();
  }

  const node = form("stack.page.setup", "Start labelling", create,
    h("div.heading", {}, h("h1", {}, `Set up ${preview.file}`),
      h("p", {}, `${count(preview.rows, "row")} and ${count(preview.columns.length, "column")}. ` +
        `Your answers go into ${preview.project}; the table itself is never changed.`)),
    session.get("kept") && notice(`The earlier project is kept as ${session.get("kept")}.`),
    preview.notes.map((text) => notice(text)), questions.node);
  onchange();
  return Object.assign(node, { onchange, oninput: remember });
}

export function setupView(signal, preview, done) {
  const view = h("div");
  let leaving = new AbortController();

  function draw(shown) {
    leaving.abort();
    leaving = new AbortController();
    put(view, setupForm(AbortSignal.any([signal, leaving.signal]), shown, { readAgain, done }));
    enterAgain(view.firstChild);
  }

  async function readAgain(reading) {
    const focused = document.activeElement.name;
    // Until the new preview is up, the form would build the old one.
    view.inert = true;
    try {
      draw(await api("setup/preview", reading));
    } finally {
      view.inert = false;
      view.firstChild.elements[focused]?.focus();
    }
  }

  draw(preview);
  return view;
}

// The way back to the set-up, for someone who finds that the table was read wrongly.

/** The offer goes away after this many answers in the tab. */
const OFFER_ANSWERS = 20;

async function startAgain() {
  const text = "The table is set up afresh, with no answers. The project so far is kept beside it, under another name.";
  if (!(await confirmed("Start again?", text, "Start again"))) return;
  if (unsaved.length) return toast("Some answers are not saved yet. Try again once they are.", { stay: true });
  session.set("kept", (await api("setup/again", {})).kept);
  location.hash = "";
  location.reload();
}

register("side", {
  name: "start-again", order: 90,
  when: ({ place }) => place === "label" && Boolean(store.project.can_start_again) && queue.done.length < OFFER_ANSWERS,
  create: () => h("p.note.aside", {}, "Wrong columns or header? ", h("button.link", { onclick: startAgain }, "Set up again")),
});
