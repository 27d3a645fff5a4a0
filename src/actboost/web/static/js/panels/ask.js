// Asking a language model: the form, a preview of what would be sent, and the run's progress.

import { api } from "../api.js";
import { button, checkbox, count, dialog, field, form, h, meter, note, panel, problem, put } from "../dom.js";
import { register } from "../registry.js";
import { store } from "../store.js";

const POLL = 700;
/** The form as it was last sent, so that a run is easy to repeat or resume. */
let last = {};

function askDialog(onStart) {
  const text = (name, more) => h("input", { name, value: last[name], autocomplete: "off", spellcheck: "false", ...more });
  const whole = (name, placeholder) => text(name, { type: "number", min: 1, step: 1, placeholder });
  const answer = checkbox("answer", "Make the model the labeller",
    "It answers until the goal is met, and the proof is then about agreeing with it. Otherwise its replies are only guesses.");
  answer.node.querySelector("input").checked = Boolean(last.answer);
  const fields = form("stack", "Preview", showPlan,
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
        field("Timeout", whole("timeout", "120"), "In seconds, for each reply.")))));
  fields.addEventListener("input", () => put(fields.querySelector(".outcome")));
  const node = dialog("medium", "Ask a language model", fields);

  function values() {
    const filled = [...fields.querySelectorAll("[name]")].filter(({ value }) => value.trim());
    return { ...Object.fromEntries(filled.map(({ name, type, value }) => [name, type === "number" ? +value : value])), ...answer.values() };
  }

  async function start(body) {
    await api("ask", (last = body));
    node.close();
    onStart();
  }

  // The button that sends exists only beside a preview of exactly what it will send.
  async function showPlan() {
    const body = values();
    const { prompt, text: plan, rows } = await api("ask/plan", body);
    return JSON.stringify(body) === JSON.stringify(values()) && [
      h("pre", { dir: "auto", tabindex: 0, "aria-label": "The first prompt" }, prompt), h("p", {}, plan),
      button(body.answer ? "Start asking" : `Send ${count(rows, "row")}`, () => start(body), { class: "primary" }),
    ];
  }
}

function askPanel(signal) {
  const status = h("div.stack.tight");
  const open = button("Ask a model…", () => askDialog(refresh));
  const stop = button("Stop", () => api("ask/stop", {}), { hidden: true });

  async function refresh() {
    const { running, done, total, text, error } = await api("ask").catch((failure) => ({ error: failure.message }));
    if (signal.aborted) return;
    [open.hidden, stop.hidden] = [Boolean(running), !running];
    put(status, error ? problem(error) : text && h("p", {}, text),
      running && [meter(done / (total || 1)), note(`${count(done, "reply", "replies")} so far.`)]);
    if (running) setTimeout(refresh, POLL);
  }

  refresh();
  return panel("Ask a language model", "It can guess each row’s label, or do the labelling. Nothing is sent until you have seen a preview.",
    h("div.stack.tight", {}, status, h("div.row", {}, open, stop)));
}

register("progress-foot", { name: "ask", order: 80, when: () => Boolean(store.project.input.choose), create: askPanel });
