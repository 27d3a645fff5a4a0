// Asking a language model: the form, a preview of what would be sent, and the run's progress.

import { api, report } from "../api.js";
import { checkbox, count, dialog, field, h, panel, percent, problem, put } from "../dom.js";
import { register } from "../registry.js";
import { store } from "../store.js";

const POLL = 700;
const NUMBERS = ["n", "max_tokens", "calls_at_once", "timeout"];
/** The form as it was last sent, so that a run is easy to repeat or resume. */
let last = {};

function askDialog(onStart) {
  const text = (name, more) => h("input", { name, value: last[name], autocomplete: "off", spellcheck: "false", ...more });
  const whole = (name, placeholder) => text(name, { type: "number", min: 1, step: 1, placeholder });
  const answer = checkbox("answer", "Make the model the labeller",
    "It answers until the goal is met, and the proof is then about agreeing with it. Otherwise its replies are only guesses.");
  answer.node.querySelector("input").checked = Boolean(last.answer);
  const preview = h("div.stack", { "aria-live": "polite" });
  const form = h("form.stack", { onsubmit: showPlan, oninput: () => put(preview) },
    h("div.pair", {},
      field("Model", text("model", { required: true, autofocus: true }), "Its name on the server."),
      field("Server", text("base_url"),
        "Such as http://localhost:11434/v1, or blank for OpenAI. Any key is read from OPENAI_API_KEY where actboost runs.")),
    field("Rows", whole("n", "All"), "With a number, actboost picks the rows where a reply helps most."),
    answer.node,
    h("details", {}, h("summary", {}, "Prompt and limits"), h("div.stack", {},
      field("Prompt", h("textarea", { name: "prompt", rows: 4 }, last.prompt),
        "Leave it blank for the standard one. {row}, {classes} and any {column} are filled in."),
      h("div.pair", {},
        field("Save as", text("source"), "By default, the model’s name. Each prompt needs a name of its own."),
        field("Most tokens", whole("max_tokens", "No cap")),
        field("Calls at once", whole("calls_at_once", "8")),
        field("Timeout", whole("timeout", "120"), "In seconds, for each reply.")))),
    h("div.row", {}, h("button", {}, "Preview")), preview);
  const node = dialog("ask", "Ask a language model", form);

  function values() {
    const filled = [...new FormData(form)].filter(([, value]) => value.trim());
    return { ...Object.fromEntries(filled.map(([name, value]) => [name, NUMBERS.includes(name) ? +value : value])), ...answer.values() };
  }

  // The button that sends exists only beside a preview of exactly what it will send.
  async function showPlan(submit) {
    submit.preventDefault();
    const body = values();
    const start = () => api("ask", (last = body)).then(() => {
      node.close();
      onStart();
    }, (error) => put(preview, problem(error.message)));
    const content = await api("ask/plan", body).then((plan) => [
      h("pre", { dir: "auto", tabindex: 0, "aria-label": "The first prompt" }, plan.prompt), h("p", {}, plan.text),
      h("div.row", {}, h("button.primary", { type: "button", onclick: start },
        body.answer ? "Start asking" : `Send ${count(plan.rows, "row")}`)),
    ], (error) => problem(error.message));
    if (JSON.stringify(body) === JSON.stringify(values())) put(preview, content).scrollIntoView({ block: "nearest" });
  }
}

function askPanel(signal) {
  const status = h("div.stack.tight");
  const open = h("button", { onclick: () => askDialog(refresh) }, "Ask a model…");
  const stop = h("button", { hidden: true, onclick: () => api("ask/stop", {}).catch(report) }, "Stop");

  async function refresh() {
    const { running, done, total, text, error } = await api("ask").catch((failure) => ({ error: failure.message }));
    if (signal.aborted) return;
    [open.hidden, stop.hidden] = [Boolean(running), !running];
    put(status, error ? problem(error) : text && h("p", {}, text), running && [
      h("div.meter", {}, h("i", { style: { width: percent(done / (total || 1)) } })),
      h("p.note", {}, `${count(done, "reply", "replies")} so far.`),
    ]);
    if (running) setTimeout(refresh, POLL);
  }

  refresh();
  return panel("Ask a language model", "It can guess each row’s label, or do the labelling. Nothing is sent until you have seen a preview.",
    h("div.stack.tight", {}, status, h("div.row", {}, open, stop)));
}

register("progress-foot", { name: "ask", order: 80, when: () => Boolean(store.project.input.choose), create: askPanel });
