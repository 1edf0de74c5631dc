// Requests with the operator's key, and the notice that says when they fail.
import { byId } from "./dom.js";

const PATIENCE_SECONDS = 10;
const NO_ANSWER = "The server does not answer.";
const REFUSED = "The server does not accept this key any more. Sign out, and give the new one.";

// The key stays in this page's memory: it is in no address, cookie or storage.
let key = null;

export function useKey(given) {
  key = given;
}

export function announce(text) {
  if (byId("notice").textContent !== text) byId("notice").textContent = text;
}

const failure = (status, message, reply) => Object.assign(new Error(message), { status, reply });

function authorized(headers) {
  try {
    return new Headers({ ...headers, Authorization: `Bearer ${key}` });
  } catch {
    throw failure(401, REFUSED); // No header can hold it, so it is not the key.
  }
}

// Gives the reply's content, or throws an error whose `status` is 0 if none came. With `seconds` null, it waits for ever.
export async function ask(path, { signal, seconds = PATIENCE_SECONDS, read = (reply) => reply.json(), ...options } = {}) {
  const limits = [signal, seconds && AbortSignal.timeout(1000 * seconds)].filter(Boolean);
  try {
    const reply = await fetch(`v1/${path}`, { ...options, headers: authorized(options.headers), signal: AbortSignal.any(limits) });
    if (!reply.ok) throw await refusal(reply);
    const content = await read(reply);
    announce("");
    return content;
  } catch (error) {
    const cause = error.status ? error : failure(0, NO_ANSWER);
    if (!signal?.aborted && [0, 401].includes(cause.status)) announce(cause.message);
    throw cause;
  }
}

export const send = (path, body, method = "POST", seconds) => ask(path, { method, seconds, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

async function refusal(reply) {
  if (reply.status === 401) return failure(401, REFUSED);
  const content = await reply.json().catch(() => null);
  if (content?.detail) return failure(reply.status, content.detail, content);
  // A reply that is not Stopwise's comes from a proxy in front of it.
  if (reply.status >= 500) return failure(0, NO_ANSWER);
  return failure(reply.status, reply.status === 413 ? "That is more than the server's proxy lets through." : `The server's proxy refused, with status ${reply.status}.`);
}
