// Columns that the user wants to see first, whatever the model thinks of them.

import { dialog, h, icon, put } from "./dom.js";
import { emit, local, store } from "./store.js";

const storageKey = () => `pins:${store.project.id}`;
const shownColumns = () => store.project.columns.filter(({ role }) => role === "feature" || role === "ignored");

let names = null;
const pinnedNames = () => (names ??= local.get(storageKey(), []));

/** Positions of the pinned columns, in the order in which they were pinned. */
export const pinned = () =>
  pinnedNames().map((name) => store.project.columns.findIndex((c) => c.name === name)).filter((i) => i >= 0);

function toggle(name) {
  const others = pinnedNames().filter((other) => other !== name);
  names = others.length < names.length ? others : [...names, name];
  local.set(storageKey(), names);
  emit("pins");
}

export function choosePins() {
  const list = h("div.choices");
  const search = h("input", {
    type: "text", autofocus: true, placeholder: "Find a column", "aria-label": "Find a column",
    oninput: draw,
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      list.querySelector("input")?.click();
      search.select();
    },
  });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const exact = ({ name }) => name.toLowerCase() === wanted;
    const found = shownColumns().filter(({ name }) => name.toLowerCase().includes(wanted));
    put(list, found.sort((a, b) => exact(b) - exact(a)).map(({ name }) =>
      h("label.check", {},
        h("input", { type: "checkbox", checked: pinnedNames().includes(name), onchange: () => toggle(name) }),
        h("span", { dir: "auto" }, name))),
    !found.length && h("p.note", {}, "No column has that in its name."));
  }

  draw();
  dialog("pins", "Pin columns", h("div.stack.tight", {},
    h("p.note", {}, "Pinned columns are always shown first. This does not change the model."),
    h("div.search", {}, icon("search"), search), list));
}
