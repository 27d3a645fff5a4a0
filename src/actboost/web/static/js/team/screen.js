// The Team screen: agreement, each person's work, the classes most confused, and invitations.

import { api, report } from "../api.js";
import { chip, fold } from "../classes.js";
import { button, checkbox, confirmed, count, dialog, field, figure, form, h, note, notice, number, panel, percent, table, toast } from "../dom.js";
import { follow, live } from "../follow.js";
import { describeButton } from "../panels/classes.js";
import { register } from "../registry.js";
import { setTally, store } from "../store.js";
import { download } from "../views/export.js";
import { settleView } from "./settle.js";

const change = async (path, body) => setTally(await api(path, body));
const share = (value) => (value == null ? "–" : percent(value));

/** Make someone a link, asking first if that replaces one of theirs. */
async function invite(name) {
  const old = (await api("team")).people.find((each) => each.invited && fold(each.name) === fold(name));
  const text = "Their old link stops working at once. For another person, choose another name.";
  if (old && !(await confirmed(`Replace the link of ${old.name}?`, text, "Replace"))) return;
  const { link, tally } = await api("team/invitations", { name });
  setTally(tally);
  const box = h("input", { type: "text", readonly: true, autofocus: true, value: link });
  dialog("medium", `The link for ${name}`, h("div.stack", {},
    field("Personal link", box, "Copy it now: it is not stored. Whoever has it answers under this name."),
    ["127.0.0.1", "localhost"].includes(new URL(link).hostname) && notice("It works only on this computer. To reach others, run ",
      h("code", {}, "actboost label"), " with ", h("code", {}, "--host"), ".")));
  box.select();
}

async function revoke(name) {
  if (!(await confirmed(`Revoke the link of ${name}?`, "It stops working at once. Their answers stay.", "Revoke"))) return;
  setTally((await api("team/invitations", { name, revoke: true })).tally);
}

function agreement({ alpha, alpha_interval: interval, compared, disputed, conflicts, rulings, outvoted, answers, rows }) {
  const span = interval ? `; probably ${interval.map((end) => end.toFixed(2)).join(" to ")}` : "";
  return h("section.panel", {},
    h("dl.figures", {},
      figure(number(answers), "Answers", `on ${count(rows, "row")}`),
      figure(alpha == null ? "–" : alpha.toFixed(2), "Agreement", `1 is full agreement and 0 is chance${span}`),
      figure(compared ? percent(disputed / compared) : "–", "Disagreement", `of ${count(compared, "row")} answered twice or more`),
      figure(number(conflicts), "Conflicts", `open, and ${number(rulings)} settled by your rulings`)),
    outvoted > 0 && note(`The model doubts the only answer of ${count(outvoted, "row")}. These are predicted until someone answers again.`),
    conflicts > 0 && h("div.row", {}, h("a.button.primary", { href: "#team/conflicts" }, "Settle the conflicts")));
}

function person({ name, you, answers, skipped, accuracy, agreement: agrees, set_aside: aside, invited }) {
  const counting = aside ? "Count again" : "Stop counting";
  return [
    [h("bdi", {}, name), you && " (you)", aside && " (not counted)"], number(answers), number(skipped), share(accuracy), share(agrees),
    h("div.row", {}, invited && button("Revoke", () => revoke(name), { "aria-label": `Revoke the link of ${name}` }),
      button(counting, () => change("team/people", { name, set_aside: !aside }), { "aria-label": `${counting}: ${name}` })),
  ];
}

const people = (list) => panel("People", "Both shares are of the rows that someone else answered too. " +
  "If you stop counting a person, their answers are kept but no longer decide any label.",
  list.length ? table(["Name", "Answers", "Skipped", "Probably right", "Agrees with others", h("span.hidden", {}, "Actions")], list.map(person))
    : h("p", {}, "Nobody yet. Invite someone below."));

const confused = (list) => list.length > 0 && panel("Most confused", "A better description of these may help.",
  h("ul.confused", {}, list.map(({ classes: [first, second], rows }) =>
    h("li", {}, chip(first), second && [h("span.note", {}, "and"), chip(second)], h("span.note", {}, count(rows, "row"))))));

function teamView(signal, part) {
  if (part === "conflicts") return settleView(signal);
  const name = h("input", { type: "text", required: true, maxlength: 100 });
  const overlap = h("input", { type: "number", required: true, min: 0, max: 100, step: "any", value: +(100 * store.tally.team.overlap).toFixed(4) });
  const setOverlap = () => change("team", { overlap: overlap.value / 100 }).then(() => toast("Saved."));
  return h("div.stack.team", {}, h("div.heading", {}, h("h1", {}, "Team")),
    follow(h("div.stack"), "team", (found) => [agreement(found), people(found.people), confused(found.confused)], signal),
    h("div.pair", {},
      panel("Invite someone", "They can label and undo, and see no one else’s answers.",
        form("stack.tight", "Make a link", () => invite(name.value).then(() => name.form.reset()), field("Their name", name))),
      panel("Second opinions", "The second person does not see the first answer.",
        form("stack.tight", "Save", setOverlap, field("Rows answered twice, in %", overlap)))),
    live(h("div.row"), () => [describeButton(),
      button("Download every answer", () => download("team/answers", {}, `${store.project.name}-answers.csv`).catch(report))], signal));
}

async function startTeam() {
  const sure = await confirmed("Make this a team project?",
    "Each person’s answer to a row then counts as a vote, where now the latest wins. This cannot be undone.", "Make it a team project");
  if (!sure) return;
  await change("team", {});
  location.hash = "#team";
}

register("view", { name: "Team", order: 70, when: () => Boolean(store.tally.team), create: teamView });
register("setup", {
  name: "team", order: 70,
  create: () => {
    const box = checkbox("team", "Several people will label", "You can invite them later. Some rows go to two people, to check that they agree.");
    return { ...box, node: h("section.panel", {}, box.node) };
  },
});
register("progress-foot", {
  name: "team", order: 90, when: () => !store.tally.team,
  create: (signal) => live(h("div.row"), () => [describeButton(), button("Label with others", startTeam)], signal),
});
