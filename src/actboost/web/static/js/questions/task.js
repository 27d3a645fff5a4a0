// The set-up's questions of what an answer is, and what the classes are.

import { checkbox, field, h, panel, put, radios } from "../dom.js";
import { register } from "../registry.js";

function taskQuestion(_, { preview }) {
  const { node, values } = radios("task", "Each row gets",
    preview.tasks.map(({ name, title, hint, example }) => [name, title || name, hint || (example && `Such as ${example}`)]));
  return { node: panel("Each row gets", null, node), values };
}

/** Names between commas. One in double quotes may hold commas itself. */
const split = (text) =>
  [...text.matchAll(/\s*(?:["“]([^"“”]*)["”]\s*(?=[,，]|$)|([^,，]+))/g)]
    .map(([, quoted, plain]) => (quoted ?? plain).trim()).filter(Boolean);

const join = (names) => names.map((name) => (name.includes(",") ? `"${name}"` : name)).join(", ");

function classesQuestion(_, { task }) {
  const found = h("p.found");
  const closed = checkbox("closed_classes", "Allow no others");
  const show = () => {
    put(found, split(input.value).map((name) => h("bdi", {}, name)));
    closed.node.hidden = !split(input.value).length;
  };
  const input = h("input", {
    autofocus: true, name: "classes", autocomplete: "off", oninput: show,
    // A list copied from a spreadsheet has a name on each line, which the box would run together.
    onpaste: (event) => {
      const names = event.clipboardData.getData("text").split(/[\t\r\n]+/).filter((name) => name.trim());
      if (names.length < 2) return;
      event.preventDefault();
      input.setRangeText(join(names.map((name) => name.replace(/,\s*$/, ""))), input.selectionStart, input.selectionEnd, "end");
      input.dispatchEvent(new Event("input", { bubbles: true }));
    },
  });
  const control = field("", input, "Separate them with commas, and quote a name that holds one. You can add more as you label.");

  function update() {
    const { nouns: [, plural], example } = task();
    put(control.querySelector("span"), plural[0].toUpperCase() + plural.slice(1));
    input.placeholder = `such as: ${example}`;
    show();
  }

  return {
    node: h("section.panel", {}, control, found, closed.node),
    update,
    values: () => ({ classes: split(input.value), ...(closed.node.hidden ? {} : closed.values()) }),
  };
}

register("setup", { name: "task", order: 15, create: taskQuestion });
register("setup", { name: "classes", order: 20, when: ({ task }) => Boolean(task().choose), create: classesQuestion });
