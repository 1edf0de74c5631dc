// Searching, filtering and paging through the test's sessions.
import { byId, element } from "./dom.js";
import { STATUSES, counted, level, moment, number, scalesOf, sessionTable, shortName } from "./operator.cells.js";
import { ask } from "./operator.connection.js";
import { offerPaths } from "./operator.path.js";
import { keepFresh } from "./operator.refreshing.js";

const PAGE = 20;
const TYPING_MILLISECONDS = 250;
const HEADINGS = ["Reference", "Visit", "Status", "Score", "Change", "Decision", "Items", "Stopped by", "Latest activity"];

export function showList(test) {
  const { address, signal } = test;
  const showPath = offerPaths(test);
  const [reference, status, decided] = ["reference", "status", "decision"].map(byId);
  let starts = [null]; // Where each page so far begins.
  let next = null;
  let typing;
  let sides = [];
  status.append(...Object.entries(STATUSES).map(([value, words]) => new Option(words, value)));

  async function load() {
    const json = { reference: reference.value.replace(/\s/g, " ").trim(), limit: PAGE, after: starts[starts.length - 1] };
    if (status.value) json.status = status.value;
    if (decided.value) json.decision = Number(decided.value);
    const page = starts.length;
    return { ...(await ask(`${address}/search`, { json, signal })), asked: json, page };
  }

  const ownCells = (session) => ({
    Reference: element("button.link", { id: `open-${session.id}`, onclick: () => showPath(session) }, shortName(session)),
    Items: number(session.length),
    "Stopped by": session.reason,
    "Latest activity": moment(session.active_at),
  });

  function draw(found) {
    const focused = document.activeElement.id;
    const scales = scalesOf(found.results);
    const withVisits = found.results.some((session) => session.visit);
    const headings = HEADINGS.filter((heading) => withVisits || !["Visit", "Change"].includes(heading));
    byId("latest").replaceChildren(found.results.length ? sessionTable(found.results, headings, ownCells) : "");
    byId("listed").textContent = summary(found, sides) + (scales.length === 1 ? ` Scale: ${scales[0]}.` : "");
    next = found.next;
    byId("previous").disabled = found.page === 1;
    byId("next").disabled = !next;
    byId("pages").hidden = found.page === 1 && !next;
    if (focused.startsWith("open-")) byId(focused)?.focus({ preventScroll: true });
  }

  const refresh = keepFresh(byId("people"), signal, 5, load, draw);

  function turnTo(pages) {
    clearTimeout(typing);
    if (signal.aborted) return;
    if (JSON.stringify(pages) !== JSON.stringify(starts)) next = null; // Or a double click would count a page twice.
    starts = pages;
    return refresh();
  }

  async function turnPage(pages) {
    await turnTo(pages);
    byId("latest")?.querySelector("button")?.focus();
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
    decided.labels[0].textContent = totals.traits.length > 1 ? "Decision (highest trait)" : "Decision";
    byId("decisions").hidden = decided.options.length === 1;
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
  if (!results.length) return page > 1 ? `No more sessions${which}.` : `No sessions${which}.`;
  return `Page ${page}: ${counted(results.length, "session")}${which}, ${asked.reference ? "in order of reference" : "latest activity first"}.`;
}
