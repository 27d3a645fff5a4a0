// The set-up of a new table. Its questions come from the registry.

import { api } from "../api.js";
import { count, h, problem, put, toast } from "../dom.js";
import { mount, valuesOf } from "../registry.js";

/** What the user has entered, oldest first, by the name of its control. It outlasts a new preview. */
const entered = new Map();

const nameOf = (control) => control.name || control.ariaLabel || control.labels[0]?.querySelector("span")?.textContent;

function remember({ target }) {
  entered.delete(nameOf(target));
  entered.set(nameOf(target), { value: target.value, checked: target.checked });
}

/** Enter it all again, in order, since one answer can bring up the control for the next. */
function enterAgain(form) {
  for (const [name, { value, checked }] of [...entered]) {
    const control = [...form.querySelectorAll("input, select")].find((each) => nameOf(each) === name &&
      (each.type !== "radio" || each.value === value) && (!each.options || [...each.options].some((option) => option.value === value)));
    if (!control) continue;
    Object.assign(control, { value, checked });
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

/** The form for one reading of the table. `readAgain(reading, earlier)` asks for another. */
function setupForm(signal, preview, earlier, { readAgain, done }) {
  const outcome = h("div", { hidden: true });
  const submit = h("button.primary", {}, "Start labelling");
  let questions = null;
  const context = {
    preview, earlier,
    values: () => (questions ? valuesOf(questions) : earlier),
    task: () => preview.tasks.find(({ name }) => name === context.values().task) ?? preview.tasks[0],
    roles: () => Object.assign({}, ...(questions?.items() ?? []).map((item) => item.roles?.())),
    readAgain: (reading) => readAgain(reading, context.values()),
  };
  questions = mount("setup", signal, context);

  function onchange() {
    questions.refresh();
    for (const item of questions.items()) item.update?.();
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = outcome.hidden = true;
    put(submit, "Reading the table…");
    try {
      await api("setup", context.values());
    } catch (error) {
      put(outcome, problem(error.message)).hidden = false;
      outcome.scrollIntoView({ block: "nearest" });
      submit.disabled = false;
      return put(submit, "Start labelling");
    }
    for (const item of questions.items()) {
      await Promise.resolve(item.afterwards?.()).catch((error) => toast(error.message, { stay: true }));
    }
    done();
  }

  onchange();
  return h("form.stack.page.setup", { onsubmit, onchange, oninput: remember },
    h("div.heading", {}, h("h1", {}, `Set up ${preview.file}`),
      h("p", {}, `${count(preview.rows, "row")} and ${count(preview.columns.length, "column")}. ` +
        `Your answers go into ${preview.project}; the table itself is never changed.`)),
    preview.notes.map((note) => h("p.notice.calm", {}, note)),
    questions.node, h("div.submit", {}, outcome, submit));
}

export function setupView(signal, preview, done) {
  const view = h("div");
  let leaving = new AbortController();

  function draw(shown, earlier) {
    leaving.abort();
    leaving = new AbortController();
    put(view, setupForm(AbortSignal.any([signal, leaving.signal]), shown, earlier, { readAgain, done }));
    enterAgain(view.firstChild);
  }

  async function readAgain(reading, earlier) {
    const focused = document.activeElement.name;
    // Until the new preview is up, the form would build the old one.
    view.inert = true;
    try {
      draw(await api("setup/preview", reading), earlier);
    } finally {
      view.inert = false;
      view.firstChild.elements[focused]?.focus();
    }
  }

  draw(preview, {});
  return view;
}
