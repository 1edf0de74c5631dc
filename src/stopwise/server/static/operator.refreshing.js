// Keeping a section's figures up to date, and marking them when they are not.
import { element } from "./dom.js";
import { moment } from "./operator.cells.js";

// Calls `load` every so many seconds until `signal` ends it, and `draw` with each result that differs from the last.
export function keepFresh(section, signal, seconds, load, draw) {
  const asOf = section.querySelector(".as-of");
  let timer, drawn, loadedAt, latest;

  function mark(problem) {
    section.classList.toggle("stale", problem !== "");
    const warning = element("strong", loadedAt ? "Out of date. " : "Not loaded. ");
    asOf.replaceChildren(warning, ...(loadedAt ? ["As of ", moment(loadedAt), ". "] : []), problem);
  }

  async function refresh() {
    clearTimeout(timer);
    const turn = (latest = Symbol());
    const { content, failure } = await load().then((content) => ({ content }), (failure) => ({ failure }));
    if (signal.aborted || turn !== latest) return;
    timer = setTimeout(refresh, 1000 * seconds);
    if (failure) return mark(failure.message);
    loadedAt = new Date().toISOString();
    mark("");
    // Redrawing what has not changed would lose the reader's selection.
    const text = JSON.stringify(content);
    if (text !== drawn) draw(content);
    drawn = text;
  }

  signal.addEventListener("abort", () => clearTimeout(timer));
  refresh();
  return refresh;
}
