// Keeping a section's figures up to date, and marking them when they are not.
import { byId, element, filled } from "./dom.js";
import { moment } from "./operator.cells.js";
import { confirmed } from "./operator.dialog.js";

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

// Keeps a whole view fresh. Gives the function that makes an admin's button, which asks, acts and says how it went.
export function showFresh({ section, heading, signal }, title, load, draw) {
  const outcome = element("p", { role: "status", tabIndex: -1 });
  const say = (className, words) => Object.assign(outcome, { className }).replaceChildren(...[words].flat());
  heading.append(...[title].flat());
  section.querySelector("header").after(outcome);
  const refresh = keepFresh(section.id, signal, load, (content, figures) => figures.replaceChildren(...draw(content)));
  return (action, text, fields, request, tag = "button.quiet.admin") => {
    async function onclick() {
      const values = await confirmed({ title: action, text, action, fields });
      if (!values) return;
      say("", "Working…");
      await request(values).then((words) => say("", words), ({ message }) => say("problem", message));
      await refresh();
      outcome.focus();
    }
    return element(tag, { onclick }, action);
  };
}
