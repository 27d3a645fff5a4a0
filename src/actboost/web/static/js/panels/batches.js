// Adding rows to the project, and the news that rows have come, from here or from a command.

import { api } from "../api.js";
import { button, count, field, form, h, notice, number, panel, table } from "../dom.js";
import { follow, live } from "../follow.js";
import { refill } from "../queue.js";
import { register } from "../registry.js";
import { emit, local, setTally, store } from "../store.js";

const differences = ({ drift }) => drift.map(({ text }) => text).join("; ");
const seenKey = () => `batch:${store.project.id}`;

function dismiss() {
  local.set(seenKey(), store.tally.batches);
  emit("dismissed");
}

function news() {
  const batch = store.tally.last_batch;
  return batch.batch > local.get(seenKey(), 1) && notice(
    h("b", {}, `Added ${count(batch.rows, "row")} from ${batch.source}, as batch ${batch.batch}. `),
    batch.drift.length > 0 && `They are unlike the earlier rows: ${differences(batch)}. `,
    button("Dismiss", dismiss, { class: "link" }));
}

const listing = ({ batches }) => batches.length > 1 && table(["Batch", "From", "Rows", "Day", "Unlike the earlier rows"],
  batches.toReversed().map((each) => [String(each.batch), each.source, number(each.rows), each.time.slice(0, 10), differences(each)]));

function addPanel(signal) {
  const input = h("input", { type: "file", required: true });

  async function add() {
    const [file] = input.files;
    const { added, notes, tally } = await api(`batches?name=${encodeURIComponent(file.name)}`, file);
    store.project = await api("project");
    setTally(tally);
    dismiss();
    refill();
    input.value = "";
    return [`Added ${count(added, "row")}.`, ...notes].map((text) => notice(text));
  }

  return panel("More rows", "A file with the same columns joins the project as its next batch. Rows cannot be taken out again.",
    form("stack", "Add the rows", add, field("File of rows", input)), follow(h("div"), "batches", listing, signal));
}

const added = {
  name: "added", order: 5, when: () => store.tally.batches > 1,
  create: (signal) => live(h("div"), news, signal, ["tally", "dismissed"]),
};
register("banner", { ...added, when: ({ place }) => place === "label" && added.when() });
register("progress", added);
register("progress-foot", { name: "add", order: 70, create: addPanel });
