// Where the operator is, and the browser's Back and Forward buttons.
// A place can hold a reference, so it stays in this page's memory, and the browser's history gets only a ticket for it.
import { byId, element, filled } from "./dom.js";

const places = new Map();
const views = {};
let dashboard, life;

// The `test`, the filters and page of its `list`, and any `view` that is open in front of them.
export let place = null;

// `show` gets the view, and its `section`, its `heading` and a `signal` that ends when it is left.
export function addView(kind, show) {
  views[kind] = show;
}

export const opener = (view, words, id = "") => element("button.link", { id, type: "button", onclick: () => go({ view }) }, words);

function record(next, how = "pushState") {
  const ticket = Math.random();
  places.set(ticket, next);
  history[how](ticket, "", location.pathname);
}

// A notification's link has a session's id after the #.
const linked = (test) => ({ test, view: /^#\w+$/.test(location.hash) && { kind: "path", id: location.hash.slice(1) } });

function arrive(next) {
  const left = place?.view;
  place = next;
  life?.abort();
  life = new AbortController();
  byId("view").replaceChildren();
  dashboard.show(next);
  if (next.view) {
    const section = element("section", { id: next.view.kind }, filled("one-view", {}));
    const heading = section.querySelector("h2");
    section.querySelector("button").onclick = () => go({});
    byId("view").append(section);
    views[next.view.kind](next.view, { section, heading, signal: life.signal });
    heading.focus();
  } else if (left) (byId(next.focused) ?? byId("reference"))?.focus();
}

// With `how` as "replaceState", Back passes over the place that is left.
export async function go(changes, how) {
  if (!place.view) place.focused = document.activeElement.id;
  const next = { ...place, view: null, ...changes };
  if (!(await dashboard.mayShow(next))) return;
  record(next, how);
  arrive(next);
}

// Forgets every earlier place. `shown` has `show(place)` and `mayShow(place)`. Without a test, nothing is shown.
export function startAt(test, shown = dashboard) {
  dashboard = shown;
  places.clear();
  const first = test ? linked(test) : { test };
  record(first, "replaceState");
  arrive(first);
}

addEventListener("popstate", async ({ state }) => {
  if (!place?.test) return;
  document.querySelector("dialog")?.close();
  const next = places.get(state) ?? linked(place.test);
  if (await dashboard.mayShow(next)) arrive(next);
  else record(place);
});
