// What Progress and Export show for numbers and tags, in place of what they show for classes.

import { checkbox } from "../dom.js";
import { isNumber, isTags } from "../classes.js";
import { register } from "../registry.js";
import { glossary } from "../views/export.js";

const either = () => isNumber() || isTags();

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
