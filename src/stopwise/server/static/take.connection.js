// Requests about the session that the link names.
const session = new URL(`../v1/sessions/${location.pathname.split("/").pop()}`, location.href);
// An e-mail program may take the punctuation after a link for a part of it.
const token = location.hash.slice(1).split(/[^\w-]/)[0];
// How Stopwise refuses a token. Any other failure, or one in another form, may be a proxy's and pass.
const REFUSALS = [401, 403, 409, 410, 412, 422];

export const hasToken = Boolean(token);

// A repeated request changes nothing on the server, so trying again is always safe.
// `content` is null for a refusal. `onConnection` hears after each attempt whether it got through.
export async function request(path, method, body, onConnection) {
  let patience = 15000;
  for (let wait = 300; ; wait = Math.min(2 * wait, 5000)) {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), patience);
    const sent = { steady: performance.now(), wall: Date.now() };
    try {
      const reply = await fetch(session + path, {
        method,
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: attempt.signal,
      });
      const content = await (reply.ok && path.startsWith("/report") ? reply.blob() : reply.json());
      if (reply.ok || (REFUSALS.includes(reply.status) && typeof content.detail === "string")) {
        onConnection(true);
        return { content: reply.ok ? content : null, sent, status: reply.status, detail: content.detail };
      }
    } catch {
      // An item with pictures may need longer on a slow line.
      if (attempt.signal.aborted) patience = Math.min(2 * patience, 120000);
    } finally {
      clearTimeout(timer);
    }
    onConnection(false);
    await new Promise((resume) => setTimeout(resume, wait));
  }
}
