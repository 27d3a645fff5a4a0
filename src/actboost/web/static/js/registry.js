// The places where a feature can add to the page. `features.js` lists the files that do.
//
// A part is `{name, order, when, create}`. It is shown while `when(context)` holds, which is asked
// again at each change of the project. Parts stand by `order`, lowest first. A later part of the
// same name replaces an earlier one, and with no `create` it removes it. `create(signal, context)`
// returns an element, or an object with the element as `node`. `signal` aborts when the part goes.
// An invited person sees only the parts that are marked `shared`.

import { h, put } from "./dom.js";
import { on, store } from "./store.js";

const USUAL_ORDER = 50;

const slots = {
  /** A screen. `name` is its title and address; the context is what follows "/" in the address. */
  view: [],
  /** Above the row, and beside it. The context is `{place}`: "label", "conflict" or "dialog". */
  banner: [],
  side: [],
  /** In the row's header, made anew for each row. The context is `{place, card, answer}`. */
  "row-note": [],
  /** On Progress: across the top, in the wide and the narrow column, then across the foot. */
  progress: [],
  "progress-wide": [],
  "progress-narrow": [],
  "progress-foot": [],
  /** On Export: its heading and panels. The download form has the order 30. */
  export: [],
  /** In the download form. `values()` returns fields for the request. */
  "export-option": [],
  /**
   * A question of the set-up. The context is `{preview, values(), roles(), task()}`, where `task()`
   * describes the input of the chosen task. A question's own `values()` returns fields for the
   * request, and `roles()` the columns that it takes, as `{column: "The id"}`. `update()` runs at
   * each change of the form, and `afterwards()` once the project exists. When the table is read in
   * another way, the questions are made anew, and the form enters the user's answers again.
   */
  setup: [],
};

export function register(slot, part) {
  const order = slots[slot].find(({ name }) => name === part.name)?.order ?? USUAL_ORDER;
  slots[slot].push({ order, ...part });
}

/** The parts of a slot that apply now, in order. */
export function parts(slot, context) {
  const applying = slots[slot].filter((part) => (part.shared || !store.project?.labeller) && (part.when?.(context) ?? true));
  const latest = new Map(applying.map((part) => [part.name, part]));
  return [...latest.values()].filter((part) => part.create).sort((a, b) => a.order - b.order);
}

/** Show a slot's parts until `signal` aborts. `items()` gives what their `create` returned. */
export function mount(slot, signal, context) {
  const node = h("div.slot");
  const shown = new Map();
  let wanted = [];
  const items = () => wanted.map((part) => shown.get(part)?.item).filter(Boolean);

  function refresh() {
    const now = parts(slot, context);
    if (now.length === wanted.length && now.every((part, i) => part === wanted[i])) return;
    for (const part of wanted.filter((old) => !now.includes(old))) {
      shown.get(part).leaving.abort();
      shown.delete(part);
    }
    wanted = now;
    for (const part of now.filter((each) => !shown.has(each))) {
      const leaving = new AbortController();
      shown.set(part, { leaving, item: part.create(AbortSignal.any([signal, leaving.signal]), context) });
    }
    const focused = node.contains(document.activeElement) && document.activeElement;
    put(node, items().map((item) => item.node ?? item));
    if (focused) focused.focus({ preventScroll: true });
  }

  on("tally", refresh, signal);
  refresh();
  return { node, items, refresh };
}

/** The fields that a mounted slot's parts add to a request. */
export const valuesOf = (mounted) => Object.assign({}, ...mounted.items().map((item) => item.values?.()));
