// Keeping a section's figures up to date, and marking them when they are not.
import { byId, filled } from "./dom.js";
import { moment } from "./operator.cells.js";

// Calls `load` every so many seconds until `signal` ends it. `draw` gets each new result, and the element for it.
export function keepFresh(id, signal, load, draw, seconds = 5) {
  const section = byId(id);
  let timer, drawn, loadedAt, latest;

  function mark(problem) {
    section.classList.toggle("stale", problem !== "");
    const slots = { warning: loadedAt ? "Out of date." : "Not loaded.", loadedAt: loadedAt && moment(loadedAt) };
    section.querySelector(".as-of").replaceChildren(filled("as-of", slots), problem);
  }

  async function refresh() {
    clearTimeout(timer);
    if (signal.aborted) return;
    const turn = (latest = Symbol());
    const { content, failure } = await load().then((content) => ({ content }), (failure) => ({ failure }));
    if (signal.aborted || turn !== latest) return;
    timer = setTimeout(refresh, 1000 * seconds);
    if (failure) return mark(failure.message);
    loadedAt = new Date().toISOString();
    mark("");
    // Redrawing what has not changed would lose the reader's selection.
    const text = JSON.stringify(content);
    if (text !== drawn) draw(content, section.querySelector(".figures"));
    drawn = text;
  }

  refresh();
  return refresh;
}
