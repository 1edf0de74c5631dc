import { byId, element } from "./dom.js";

const session = new URL(`../v1/sessions/${location.pathname.split("/").pop()}`, location.href);
const token = location.hash.slice(1);
const RIGHT_TO_LEFT = /^(ar|fa|he|ps|ur|yi)\b/;

let labels = { offline: "The connection was lost. Trying again…", invalid: "This link is not valid." };
let page, state, deadline, busy;

const label = (name, values = {}) => labels[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);
const minutes = (seconds) => `${Math.floor(Math.ceil(seconds) / 60)}:${String(Math.ceil(seconds) % 60).padStart(2, "0")}`;

// A repeated request changes nothing on the server, so trying again is always safe.
async function call(path, body) {
  for (let wait = 300; ; wait = Math.min(2 * wait, 5000)) {
    try {
      const reply = await fetch(session + path, {
        method: body ? "PUT" : "GET",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(15000),
      });
      if (reply.status < 500 && reply.status !== 429) {
        const content = reply.ok ? await reply.json() : null;
        byId("notice").textContent = "";
        return content;
      }
    } catch {
      // The network is down; say so below.
    }
    if (byId("notice").textContent !== label("offline")) byId("notice").textContent = label("offline");
    await new Promise((resume) => setTimeout(resume, wait));
  }
}

async function exchange(request) {
  if (busy) return;
  busy = true;
  // An answer is refused if another window has moved on or the time is up. Either way, show how things stand.
  show((await request()) ?? (await call("")));
  busy = false;
}

function show(next) {
  if (!next) return void (byId("notice").textContent = label("invalid"));
  const same = state?.position === next.position;
  state = next;
  deadline = state.seconds_left === null ? null : performance.now() + 1000 * state.seconds_left;
  tick();
  if (same) return;
  byId("question").hidden = byId("heading").hidden = !state.item;
  byId("instructions").hidden = !state.item || !page.instructions;
  byId("message").replaceChildren();
  state.item ? showItem(state.item) : showEnd();
}

function showItem(item) {
  const options = item.options.length ? item.options : Array.from({ length: item.choices }, (_, index) => String(index));
  byId("heading").textContent = label("question", { position: state.position });
  byId("text").textContent = item.text ?? item.id;
  byId("options").replaceChildren(
    ...options.map((text, value) =>
      element("label", { className: "option" }, element("input", { type: "radio", name: "option", value }), element("span", { dir: "auto" }, text)),
    ),
  );
  byId("heading").focus();
}

function scoreLines(result, cuts) {
  const lines = [];
  const level = result.decision;
  if (level !== null) lines.push(label(cuts > 1 ? "level" : level ? "above" : "below", { level, cuts }));
  // A trait may have a score from other traits' items, but a test without answers has none.
  if (state.result.length && result.score !== null) {
    const digits = Math.abs(result.score_se) >= 1 ? 1 : 2;
    const shown = (number) => number?.toLocaleString(page.language, { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
    lines.push(label("score", { score: shown(result.score), se: shown(result.score_se) }));
  }
  return lines.map((line) => element("p", {}, line));
}

function traitSection([name, result]) {
  const lines = scoreLines(result, page.cuts_by_trait[name]);
  return lines.length ? [element("section", { className: "trait" }, element("h3", { dir: "auto" }, name), ...lines)] : [];
}

function showEnd() {
  const heading = element("h2", { tabIndex: -1 }, label("finished"));
  const parts = [heading];
  if (state.timed_out) parts.push(element("p", {}, label("time_up")));
  if (state.status === "incomplete") parts.push(element("p", {}, label("incomplete")));
  else if (!state.timed_out) parts.push(element("p", {}, label("finished_text")));
  if (state.result?.traits) parts.push(...Object.entries(state.result.traits).flatMap(traitSection));
  else if (state.result) parts.push(...scoreLines(state.result, page.cuts));
  if (state.return_url) parts.push(element("p", { className: "actions" }, element("a", { className: "button", href: state.return_url }, label("continue"))));
  byId("message").replaceChildren(...parts);
  heading.focus();
}

function tick() {
  byId("clock").hidden = !deadline;
  if (!deadline) return;
  const left = Math.max(0, deadline - performance.now()) / 1000;
  byId("clock").textContent = label("time_left", { time: minutes(left) });
  if (!left) exchange(() => call(""));
}

const send = (reply) => exchange(() => call(`/answers/${state.position}`, { item: state.item.id, ...reply }));

byId("question").addEventListener("submit", (event) => {
  event.preventDefault();
  const chosen = new FormData(event.target).get("option");
  if (chosen !== null) send({ response: Number(chosen) });
  else if (!busy) byId("notice").textContent = label("choose");
});
// The second half of a double click would otherwise skip the next item unseen.
byId("skip").addEventListener("click", (event) => event.detail < 2 && send({ skip: true }));
addEventListener("hashchange", () => location.reload());
setInterval(tick, 500);

page = /^[\w-]+$/.test(token) ? await call("/page") : null;
if (page) {
  labels = page.labels;
  Object.assign(document.documentElement, { lang: page.language, dir: RIGHT_TO_LEFT.test(page.language) ? "rtl" : "ltr" });
  document.title = byId("title").textContent = page.title;
  byId("instructions").textContent = page.instructions;
  byId("next").textContent = label("next");
  Object.assign(byId("skip"), { textContent: label("skip"), hidden: !page.skip });
  const begin = () => exchange(() => call(""));
  if (!page.available) {
    byId("instructions").hidden = true;
    byId("notice").textContent = label("unavailable");
  } else if (page.time_limit && !page.started) {
    const button = element("button", { onclick: begin }, label("begin"));
    byId("message").append(element("p", {}, label("timed", { time: minutes(page.time_limit) })), button);
  } else begin();
} else show(null);
