// Without a goal: the model's advice on when to stop, and the offer of a goal that proves it.

import { button, figure, h, number, percent, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { changeGoal } from "../goals/choice.js";
import { costTable, labelMoreLink } from "../goals/progress.js";
import { register } from "../registry.js";
import { isAllLabelled, store } from "../store.js";

const TITLES = {
  "keep labelling": "Keep labelling",
  "audit now": "Time to prove the accuracy",
  "more labels are unlikely to help": "More labels are unlikely to help",
};

function forecastValue(forecast, range) {
  if (range) return `${Math.round(100 * Math.min(range[0], 0.99))}–${percent(range[1])}`;
  return percent(Math.min(forecast, 0.99));
}

function adviceBody({ action, reason, forecast, forecast_range: range, changed, changed_over: over }) {
  const { labelled, rows, skipped, claim } = store.tally;
  const title = TITLES[action] ?? (labelled === rows ? "Ready to export" : `${number(labelled)} of ${number(rows)} rows labelled`);
  return [
    h("div.verdict", {}, h("div.heading", {}, h("h1", {}, title), h("p", {}, reason)),
      h("div.row", {}, button("Set a goal", changeGoal), labelMoreLink())),
    h("p.note", {}, claim?.text ?? "Nothing is proved yet. With a goal, actboost asks the rows that reach it, and tells you when to stop."),
    forecast != null && h("dl.figures", {},
      figure(number(labelled), "Labelled", `of ${number(rows)} rows${skipped ? `, with ${number(skipped)} skipped` : ""}`),
      figure(forecastValue(forecast, range), "Forecast accuracy", "the model’s opinion, not proof"),
      changed != null && figure(percent(changed, 1), "Predictions changed", `over the last ${over} labels`)),
  ];
}

function advice(signal) {
  const costs = ({ costs: listed }) => listed && !isAllLabelled() && costTable(listed, { kind: "finish", settings: {} });
  return h("section.panel.advice.goal", {},
    follow(h("div.stack", {}, waiting("Weighing the evidence…")), "advice", adviceBody, signal, { slow: true }),
    follow(h("div"), "goal/costs", costs, signal, { slow: true }));
}

register("progress", { name: "advice", order: 10, when: () => !store.tally.goal, create: advice });
register("side", {
  name: "no goal", order: 10, when: ({ place }) => place === "label" && !store.project.labeller && !store.tally.goal && !isAllLabelled(),
  create: () => h("p.note.aside", {}, "To be told when to stop, ", button("set a goal", changeGoal, { class: "link" }), "."),
});
