// What the views share, the events that tell them of changes, and what the browser keeps.

export const store = {
  /** The project's name, id and columns, and the `input` that its task asks for. */
  project: null,
  /** The counts and classes that the server last reported. */
  tally: null,
  /** Column positions, those that matter most first; null until the model knows. */
  ranking: null,
};

export const isAllLabelled = () => store.tally.labelled === store.tally.rows;

const bus = new EventTarget();

export const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));

/** Listen until `signal` aborts, which happens to a view's signal when it is left. */
export const on = (name, listener, signal) =>
  bus.addEventListener(name, (event) => listener(event.detail), { signal });

/** Take a tally from the server, unless a later one overtook it. Returns whether it was news. */
export function setTally(tally) {
  if (store.tally && tally.revision <= store.tally.revision) return false;
  store.tally = tally;
  emit("tally");
  return true;
}

/** The browser's storage, as JSON. Where it is blocked or full, the page works on without it. */
function shelf(area) {
  const attempt = (action, otherwise) => {
    try {
      return action(window[area]) ?? otherwise;
    } catch {
      return otherwise;
    }
  };
  return {
    get: (key, otherwise) => attempt((s) => JSON.parse(s.getItem(key)), otherwise),
    /** Returns whether the value was kept. */
    set: (key, value) => attempt((s) => s.setItem(key, JSON.stringify(value)) ?? true, false),
    remove: (key) => attempt((s) => s.removeItem(key)),
    keys: (prefix) => attempt((s) => Object.keys(s).filter((key) => key.startsWith(prefix)), []),
  };
}

export const local = shelf("localStorage");
export const session = shelf("sessionStorage");

/** Browsers offer `crypto.randomUUID` only over HTTPS or on this computer. */
export const randomName = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");

/** This tab's name, under which the server reserves rows and knows its answers. */
export const tab = session.get("tab", randomName());

// The name is stored only across a reload. A duplicated tab copies the storage, and needs its own.
session.remove("tab");
addEventListener("pageshow", () => session.remove("tab"));
addEventListener("pagehide", () => session.set("tab", tab));
