// Searching, filtering and paging through the test's sessions.
import { byId, element } from "./dom.js";
import { STATUSES, counted, level, moment, number, scalesOf, sessionTable, shortName } from "./operator.cells.js";
import { offerPaths } from "./operator.path.js";
import { keepFresh } from "./operator.refreshing.js";

const PAGE = 20;
const TYPING_MILLISECONDS = 250;
const HEADINGS = ["Reference", "Visit", "Status", "Score", "Change", "Decision", "Items", "Stopped by", "Latest activity"];

export function showList({ signal, ask }) {
  const showPath = offerPaths(signal);
  const [reference, status, decided] = ["reference", "status", "decision"].map(byId);
  let starts = [null]; // Where each page so far begins.
  let next = null;
  let typing;
  let sides = [];
  for (const value in STATUSES) status.add(new Option(STATUSES[value], value));

  async function load() {
    const asked = { reference: reference.value.replace(/\s/g, " ").trim(), limit: PAGE, after: starts.at(-1) };
    if (status.value) asked.status = status.value;
    if (decided.value) asked.decision = Number(decided.value);
    const page = starts.length;
    const found = await ask("search", { method: "POST", body: JSON.stringify(asked), headers: { "Content-Type": "application/json" } });
    return { ...found, asked, page };
  }

  const ownCells = (session) => ({
    Reference: element("button.link", { id: `open-${session.id}`, onclick: () => showPath(session) }, shortName(session)),
    Items: number(session.length),
    "Stopped by": session.reason,
    "Latest activity": moment(session.active_at),
  });

  function draw(found, figures) {
    const { results, page } = found;
    const focused = document.activeElement.id;
    const scales = scalesOf(results);
    const withVisits = results.some((session) => session.visit);
    const headings = HEADINGS.filter((heading) => withVisits || !["Visit", "Change"].includes(heading));
    figures.replaceChildren(results.length ? sessionTable(results, headings, ownCells) : "");
    byId("listed").textContent = summary(found, sides) + (scales.length === 1 ? ` Scale: ${scales[0]}.` : "");
    next = found.next;
    byId("previous").disabled = page === 1;
    byId("next").disabled = !next;
    if (focused.startsWith("open-")) byId(focused)?.focus({ preventScroll: true });
  }

  const refresh = keepFresh("people", signal, load, draw);

  function turnTo(pages) {
    clearTimeout(typing);
    if (JSON.stringify(pages) !== JSON.stringify(starts)) next = null; // Or a double click would count a page twice.
    starts = pages;
    return refresh();
  }

  async function turnPage(pages) {
    await turnTo(pages);
    document.querySelector("#latest button")?.focus();
  }

  byId("next").onclick = () => next && turnPage([...starts, next]);
  byId("previous").onclick = () => starts.length > 1 && turnPage(starts.slice(0, -1));
  status.onchange = decided.onchange = () => turnTo([null]);
  reference.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(turnTo, TYPING_MILLISECONDS, [null]);
  };
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    turnTo([null]);
  };

  function describe(totals) {
    sides = totals.sides;
    for (const { decision: value } of totals.decisions) {
      const later = [...decided.options].slice(1).find((option) => Number(option.value) >= value);
      if (later?.value !== String(value)) decided.add(new Option(level(value, sides), value), later);
    }
    decided.labels[0].textContent = totals.highest_trait ? "Decision (highest trait)" : "Decision";
  }

  return { refresh, describe };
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
