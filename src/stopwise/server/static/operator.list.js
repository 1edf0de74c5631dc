// Searching, filtering and paging through the test's sessions.
import { byId } from "./dom.js";
import { STATUSES, counted, level, moment, number, scalesOf, sessionTable, shortName, stoppedBy } from "./operator.cells.js";
import { keepFresh } from "./operator.refreshing.js";
import { go, opener, place } from "./operator.views.js";

const PAGE = 20;
const TYPING_MILLISECONDS = 250;
// `starts` has where each page so far begins.
const UNFILTERED = { reference: "", status: "", decision: "", starts: [null] };
const HEADINGS = ["Reference", "Visit", "Status", "Score", "Change", "From baseline", "Decision", "Items", "Stopped by", "Latest activity"];

export function showList({ signal, ask }) {
  const [reference, status, decided] = ["reference", "status", "decision"].map(byId);
  let list;
  let next = null;
  let typing;
  let sides = [];
  for (const value in STATUSES) status.add(new Option(STATUSES[value], value));
  fillIn(place.list);

  async function load() {
    const asked = { reference: list.reference.replace(/\s/g, " ").trim(), limit: PAGE, after: list.starts.at(-1) };
    if (list.status) asked.status = list.status;
    if (list.decision) asked.decision = Number(list.decision);
    const shown = list;
    const found = await ask("search", { method: "POST", body: JSON.stringify(asked), headers: { "Content-Type": "application/json" } });
    if (shown === list) next = found.next;
    return { ...found, asked, page: shown.starts.length };
  }

  const ownCells = (session) => ({
    Reference: opener({ kind: "path", id: session.id }, shortName(session), `open-${session.id}`),
    Items: number(session.length),
    "Stopped by": stoppedBy(session.reason),
    "Latest activity": moment(session.active_at),
  });

  function draw(found, figures) {
    const { results, page } = found;
    const focused = document.activeElement.id;
    const scales = scalesOf(results);
    const withVisits = results.some((session) => session.visit);
    const headings = HEADINGS.filter((heading) => withVisits || !["Visit", "Change", "From baseline"].includes(heading));
    figures.replaceChildren(results.length ? sessionTable(results, headings, ownCells) : "");
    byId("listed").textContent = summary(found, sides) + (scales.length === 1 ? ` Scale: ${scales[0]}.` : "");
    byId("previous").disabled = page === 1;
    byId("next").disabled = !found.next;
    if (focused.startsWith("open-")) byId(focused)?.focus({ preventScroll: true });
  }

  const refresh = keepFresh("people", signal, load, draw);

  function fillIn(wanted) {
    list = wanted ?? UNFILTERED;
    [reference.value, status.value, decided.value] = [list.reference, list.status, list.decision];
  }

  async function turnTo(wanted) {
    const paged = list.starts.length !== wanted?.starts.length && document.activeElement.closest("#pages");
    clearTimeout(typing);
    next = null; // Or a double click would count a page twice.
    fillIn(wanted);
    await refresh();
    if (paged) document.querySelector("#latest button")?.focus();
  }

  function search() {
    clearTimeout(typing);
    // A pasted link opens its session, of whichever test. Its token goes no further.
    const id = reference.value.match(/\/take\/([0-9a-f]{24})/)?.[1];
    if (id) return go({ view: { kind: "path", id } });
    const wanted = { reference: reference.value, status: status.value, decision: decided.value, starts: [null] };
    // Back passes over the letters of a reference that was being typed.
    const retyped = list.reference && wanted.reference && list.status === wanted.status && list.decision === wanted.decision;
    go({ list: wanted }, retyped ? "replaceState" : "pushState");
  }

  byId("next").onclick = () => next && go({ list: { ...list, starts: [...list.starts, next] } });
  byId("previous").onclick = () => list.starts.length > 1 && go({ list: { ...list, starts: list.starts.slice(0, -1) } });
  status.onchange = decided.onchange = search;
  reference.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_MILLISECONDS);
  };
  signal.addEventListener("abort", () => clearTimeout(typing));
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    search();
  };

  function describe(totals) {
    sides = totals.sides;
    for (const { decision: value } of totals.decisions) {
      const later = [...decided.options].slice(1).find((option) => Number(option.value) >= value);
      if (later?.value !== String(value)) decided.add(new Option(level(value, sides), value), later);
    }
    decided.value = list.decision;
    decided.labels[0].textContent = totals.highest_trait ? "Decision (highest trait)" : "Decision";
  }

  return { refresh, describe, turnTo };
}

function summary({ results, asked, page }, sides) {
  const filters = [
    asked.reference && `reference begins with “${asked.reference}”`,
    asked.status && STATUSES[asked.status].toLowerCase(),
    asked.decision !== undefined && (sides[asked.decision] ?? level(asked.decision).toLowerCase()),
  ].filter(Boolean);
  const which = filters.length ? ` (${filters.join(", ")})` : "";
  if (!results.length) return `${page > 1 ? "No more" : "No"} sessions${which}.`;
  return `Page ${page}: ${counted(results.length, "session")}${which}, ${asked.reference ? "in order of reference" : "latest activity first"}.`;
}
