// What Progress and Export show for numbers and tags, in place of what they show for classes.

import { labelMoreLink } from "../claim.js";
import { checkbox, h, number, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { isNumber, isTags } from "../classes.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { glossary } from "../views/export.js";

const either = () => isNumber() || isTags();

function opinion({ reason }) {
  const { labelled, rows, audit } = store.tally;
  const done = labelled === rows || audit === "met";
  return h("div.verdict", {},
    h("div.heading", {}, h("h1", {}, `${number(labelled)} of ${number(rows)} rows labelled`), h("p", {}, reason)),
    done ? h("a.button.primary", { href: "#export" }, "Go to the export")
      : h("div.row", {}, labelMoreLink(), store.tally.predicts && h("a.button", { href: "#audit" }, "Go to the audit")));
}

register("progress", {
  name: "advice", when: () => either() && !store.tally.goal,
  create: (signal) =>
    follow(h("section.panel.advice", {}, waiting("Weighing the evidence…")), "advice", opinion, signal, { slow: true }),
});
register("progress-wide", { name: "map", when: isTags });
register("progress-narrow", { name: "classes", when: isNumber });
register("progress-narrow", { name: "settling", when: either });

register("export-option", { name: "probabilities", when: isNumber });
register("export-option", {
  name: "probabilities", when: isTags, create: () => checkbox("probabilities", "Add a column with each tag’s probability"),
});
register("export-option", {
  name: "tag_columns", order: 5, when: isTags,
  create: () => checkbox("tag_columns", "Add a column for each tag",
    "It holds 1 or 0, and is blank where you answered before the tag was added."),
});
register("export", {
  name: "glossary", when: isNumber,
  create: () => glossary({ "low, high": "The ends of the model’s 90% interval for a predicted number" }),
});
register("export", {
  name: "glossary", when: isTags,
  create: () => glossary({ confidence: "How sure the model is of all of a row’s predicted tags" },
    "Your tags, or else the model’s, separated by |; (none) if no tag applies"),
});
