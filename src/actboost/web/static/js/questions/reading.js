// The set-up's questions of how the file is read. Each change brings a new preview.

import { field, h, problem, put, select } from "../dom.js";
import { register } from "../registry.js";

const AUTOMATIC = ["", "Automatic"];
const NO_HEADER = "none";

let open = false;

function headerChoices({ top, reading }) {
  const lines = top.map(([line, cells]) =>
    [String(line), `${line}: ${cells.join(", ")}`]);
  const chosen = reading.header_row && String(reading.header_row);
  const beyond = chosen && !lines.some(([line]) => line === chosen);
  return [...lines, ...(beyond ? [[chosen, chosen]] : []), [NO_HEADER, "No header"]];
}

function readingQuestion(_, { preview, readAgain }) {
  const { reading, sheets, top } = preview;
  const outcome = h("div", { hidden: true });
  // Another sheet or separator has another header, which is then sought afresh.
  const afresh = { header_row: null, no_header: null };

  /** A control for one setting. `change(value)` gives the settings that differ. */
  function control(label, node, change) {
    const before = node.value;
    // The new preview shows these settings, so the form must not enter them again.
    node.addEventListener("input", (event) => event.stopPropagation());
    node.addEventListener("change", () =>
      readAgain({ ...reading, ...change(node.value || null) }).catch((error) => {
        node.value = before;
        put(outcome, problem(error.message)).hidden = false;
      }));
    return field(label, node);
  }

  const choice = (label, name, options, reset) =>
    control(label, select({ name }, options, reading[name] ?? ""), (value) => ({ ...reset, [name]: value }));
  const typed = (label, name) => {
    // Enter would send the form, and build the table as it was read before.
    const onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), event.target.blur());
    const node = h("input", { name, value: reading[name], placeholder: "Automatic", maxlength: 40, onkeydown });
    return control(label, node, (value) => ({ ...afresh, [name]: value }));
  };

  const isText = top.length > 0 && !sheets.length;
  const header = reading.no_header || !reading.header_row ? NO_HEADER : String(reading.header_row);
  const sheet = sheets.length > 1 && choice("Sheet", "sheet", sheets.map((name) => [name, name]), afresh);
  const headerRow = top.length > 0 &&
    control("Header row", select({ name: "header" }, headerChoices(preview), header), (value) =>
      (value === NO_HEADER ? { ...afresh, no_header: true } : { ...afresh, header_row: Number(value) }));
  return {
    node: h("section.panel", {},
      (sheet || headerRow) && h("div.pair", {}, sheet, headerRow),
      h("details", { open, ontoggle: (event) => (open = event.target.open) },
        h("summary.note", {}, "More on how the file is read"),
        h("div.pair", {},
          choice("Decimal mark", "decimal", [AUTOMATIC, [".", "Point, as in 1.5"], [",", "Comma, as in 1,5"]]),
          choice("Order of dates", "dates",
            [AUTOMATIC, ["dmy", "Day, month, year (dmy)"], ["mdy", "Month, day, year (mdy)"]]),
          isText && [typed("Separator", "delimiter"), typed("Encoding", "encoding")])),
      outcome),
    values: () => ({ reading, stamp: preview.stamp }),
  };
}

register("setup", { name: "reading", order: 60, create: readingQuestion });
