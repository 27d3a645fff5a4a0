// Requests to the server, and whether it is still there.

import { toast } from "./dom.js";
import { emit, local, store } from "./store.js";

const address = new URLSearchParams(location.search);
let token = address.get("token");

/** A request that needs no model is overdue after this many milliseconds, and given up after that many. */
const OVERDUE = 5000;
const GIVE_UP = 60_000;

/**
 * "up"; "gone"; "hung" while a request is overdue; "restarted" when a server answers but does not
 * know this page's token; or "replaced" when it serves another project.
 */
export let connection = "up";
let overdue = 0;

/** Whether answers that are given here may never be saved: the link was revoked, or the project is another. */
export const isShutOut = () => connection === "replaced" || (connection === "restarted" && Boolean(store.project?.labeller));

/** Show a failure that has no other place. The banner already tells of a server that is away. */
export function report(error) {
  if (error.status !== 0) toast(error.message, { stay: true });
}

// So a caller need not catch a request that fails, unless it has a better place for the reason.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof RequestError) event.preventDefault();
  report(event.reason);
});

class RequestError extends Error {
  constructor(message, status, reply) {
    super(message);
    /** The HTTP status, or 0 when the server could not be used at all. */
    this.status = status;
    /** All that the server said. */
    this.reply = reply;
  }
}

function setConnection(state) {
  if (state === connection) return;
  connection = state;
  emit("connection");
}

/** Offer this page's token to older tabs of the same project, which outlived their server. */
export const shareToken = () => local.set(`token:${store.project.id}`, token);

function adoptToken() {
  const shared = store.project && local.get(`token:${store.project.id}`);
  if (!shared || shared === token) return false;
  token = shared;
  history.replaceState(null, "", `?token=${encodeURIComponent(token)}${location.hash}`);
  return true;
}

async function fetchFrom(path, body, quick) {
  let late = false;
  const timer = quick && setTimeout(() => {
    late = true;
    overdue++;
    setConnection("hung");
  }, OVERDUE);
  try {
    return await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${token}`, "Content-Type": body instanceof File ? "application/octet-stream" : "application/json",
        ...(store.project && { "Project-Id": store.project.id }),
      },
      body: body instanceof File ? body : body && JSON.stringify(body),
      signal: quick ? AbortSignal.timeout(GIVE_UP) : null,
    });
  } catch {
    if (!late) setConnection("gone");
    throw new RequestError("actboost is not running.", 0);
  } finally {
    clearTimeout(timer);
    overdue -= late;
  }
}

/**
 * GET a path, or POST when there is a body. Throws a RequestError unless the reply is a success.
 * A `quick` request is one that a healthy server answers at once.
 */
export async function request(path, body, { quick = false } = {}) {
  const used = token;
  const response = await fetchFrom(path, body, quick);
  const reply = response.ok ? {} : await response.json().catch(() => ({}));
  if (response.status === 403 && !reply.owner_only) {
    if (used !== token || adoptToken()) return request(path, body, { quick });
    setConnection("restarted");
    throw new RequestError(reply.error ?? "The server refused this page.", 0);
  }
  if (response.status === 412) {
    setConnection("replaced");
    throw new RequestError(reply.error, 0);
  }
  setConnection(overdue ? "hung" : "up");
  if (response.ok) return response;
  const error = new RequestError(reply.error ?? `The server answered ${response.status}.`, response.status, reply);
  // A fault in the server is shown even if the caller has no place for it. Answers have the banner.
  if (response.status >= 500 && !quick) report(error);
  throw error;
}

/** In a notebook the address has a ticket, which buys the token once. The browser keeps that for a reload. */
export async function redeemTicket() {
  if (token || !address.has("ticket")) return;
  const key = `ticket:${address.get("ticket")}`;
  token = local.get(key) ?? address.get("ticket");
  if (local.get(key)) return;
  ({ token } = await api("ticket", {}));
  for (const old of local.keys("ticket:").slice(20)) local.remove(old);
  local.set(key, token);
}

export const api = async (path, body, options) => (await request(path, body, options)).json();
