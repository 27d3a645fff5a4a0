// Answers on their way to the project file.
//
// An answer is kept in the browser's storage from the key press until the server says that it is
// committed, so it survives a stopped server and a closed tab. Answers go one at a time and in
// order. Each has a key by which the server recognises a retry. The event "delivered" carries the
// item with the server's `reply`, or with `refused` and perhaps the `stale` row's present state.

import { api } from "./api.js";
import { toast } from "./dom.js";
import { emit, local, randomName, setTally, store } from "./store.js";

/** Answers not yet committed, oldest first: `{key, path, body, name, id}`. */
export const unsaved = [];

/** Why the oldest answer could not be written, while the server is up. */
export let failure = null;

const TOO_MANY_REQUESTS = 429;

let sending = false;
let lastTime = 0;

const prefix = () => `outbox:${store.project.id}:`;

/** Take over the answers that an earlier page left unsaved. */
export function recover() {
  for (const key of local.keys(prefix()).sort()) {
    const item = local.get(key);
    if (item) unsaved.push(item);
  }
  return flush();
}

/** Queue `body` for `path` and return its key. `name` says what it is, and `id` for which row. */
export function send(path, body, name, id) {
  lastTime = Math.max(Date.now(), lastTime + 1);
  const item = { key: `${lastTime}-${randomName()}`, path, body, name, id };
  item.stored = local.set(prefix() + item.key, item);
  unsaved.push(item);
  emit("outbox");
  flush();
  return item.key;
}

async function deliver(item) {
  // Gone from the storage: another tab recovered it and sent it.
  if (item.stored && !local.get(prefix() + item.key)) return {};
  try {
    return { reply: await api(item.path, { key: item.key, ...item.body }, { quick: true }) };
  } catch (error) {
    if (!(error.status >= 400 && error.status < 500) || error.status === TOO_MANY_REQUESTS) throw error;
    if (error.reply.stale) return { refused: true, stale: error.reply.stale };
    toast(`${item.name} was not saved. ${error.message}`, { stay: true });
    return { refused: true };
  }
}

export async function flush() {
  if (sending) return;
  sending = true;
  try {
    while (unsaved.length) {
      const item = unsaved[0];
      const outcome = await deliver(item);
      local.remove(prefix() + item.key);
      unsaved.shift();
      failure = null;
      if (outcome.reply) setTally(outcome.reply);
      emit("delivered", { ...item, ...outcome });
      emit("outbox");
    }
  } catch (error) {
    failure = error.status ? error.message : null;
    emit("outbox");
  } finally {
    sending = false;
  }
}

addEventListener("beforeunload", (event) => {
  if (unsaved.some((item) => !item.stored)) event.preventDefault();
});
