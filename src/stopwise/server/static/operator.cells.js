// Tables, and the words and numbers in them.
import { element } from "./dom.js";

export const STATUSES = { waiting: "Not begun", in_progress: "In progress", finished: "Finished", incomplete: "Incomplete", cancelled: "Cancelled" };

const LIMITS = {
  max_items: "The item limit",
  bank_exhausted: "No items left",
  blueprint_complete: "The completed blueprint",
  time_limit: "The time limit",
  too_many_skips: "Too many skips",
};
// Any other reason is a part of the design's own rule, as its author wrote it.
export const stoppedBy = (reason) => reason && (LIMITS[reason] ?? (reason.length > 40 ? "The stopping rule" : `The rule ${reason}`));

export function number(value, digits = 0) {
  // Adding 0 drops the sign of a value that rounds to zero.
  const text = value == null ? "–" : (Number(value.toFixed(digits)) + 0).toLocaleString("en", { minimumFractionDigits: digits });
  return element("span.number", text.replace("-", "−"));
}

export const counted = (count, noun) => `${count.toLocaleString("en")}\u00a0${noun}${count === 1 ? "" : "s"}`;

// Somebody's own text, which may run from right to left.
export const own = (text) => element("bdi", text ?? "–");

// The style "long" names the time zone.
export function moment(text, timeStyle = "medium") {
  const date = new Date(text);
  const day = element("span.number", date.toLocaleDateString([], { dateStyle: "medium" }));
  return element("time", { dateTime: text }, day, " ", element("span.number", date.toLocaleTimeString([], { timeStyle })));
}

const minutes = (seconds) => `${Number((seconds / 60).toFixed(1))}\u00a0min`;
export const timeAllowed = ({ time_limit, extra_time }) => time_limit && minutes(time_limit) + (extra_time ? ` (${minutes(extra_time)} extra)` : "");

export const level = (decision, sides = []) => sides[decision] ?? (decision === 0 ? "No cut reached" : `${counted(decision, "cut")} reached`);

export function decision(result) {
  if (result.decision === null) return "–";
  const words = result.side ? own(result.side) : element("span.decision", level(result.decision));
  return element("span", words, result.score_disagrees ? " (the score disagrees)" : "");
}

// Beside several traits, an estimate of the whole is their overall score.
export const scoresOf = (row) => (row.theta !== null && Object.keys(row.traits).length > 1 ? { overall: row, ...row.traits } : row.traits);

// A test that began under an earlier design may have other traits, or another scale, than the current one.
function byTrait(session, value) {
  return Object.entries(scoresOf(session)).map(([name, trait]) => element("div", own(`${name}:`), " ", value(trait)));
}

// A line for each trait, if any of them has that field.
function ofEach(session, field, value) {
  const some = Object.values(session.traits ?? {}).some((trait) => trait[field] !== null);
  return some ? byTrait(session, value) : value(session);
}

const VERDICTS = { 1: "reliable rise", 0: "not reliable", "-1": "reliable fall", null: "incomplete, so not judged" };

export function change(result) {
  if (result.score_change === null) return "–";
  const size = number(result.score_change, 2);
  if (result.score_change >= 0.005) size.prepend("+");
  const se = element("span.number", "(SE ", number(result.score_change_se, 2).textContent, "),");
  const verdict = element(result.changed ? "strong.verdict" : "span.verdict", VERDICTS[result.changed]);
  return element("span", size, " ", se, " ", verdict);
}

export const fromBaseline = (result) =>
  change({ score_change: result.score_change_from_baseline, score_change_se: result.score_change_se_from_baseline, changed: result.changed_from_baseline });

export const shortName = (session) => own(session.reference || session.id.slice(0, 8));
export const scalesOf = (sessions) => [...new Set(sessions.map((session) => session.scale).filter(Boolean))];

const notesOn = (session) => [
  ...session.alerts.map((name) => element("strong", `Alert: ${name}`)),
  ...Object.entries(session.always).map(([id, answer]) => session.started_at && !answer && `${id} unanswered`),
  session.time_limit && `Allowed ${timeAllowed(session)}`,
  !session.visit && session.attempt > 1 && `Attempt ${session.attempt}`,
  session.repeated && `${counted(session.repeated, "item")} seen before`,
  session.forfeited && `${session.forfeited} wrong for lack of time`,
];

const CLASSES = { Status: "status", Score: "numeric", Items: "numeric" };

// `ownCells` gives a session's cells under the headings that only this table has.
export function sessionTable(sessions, headings, ownCells) {
  const namesScales = scalesOf(sessions).length > 1;
  const score = (result) => number(result.score, 2);
  function row(session) {
    const cells = {
      Visit: element("div.visit", own(session.visit), session.superseded ? " (taken again since)" : ""),
      Status: element("div", STATUSES[session.status], notesOn(session).map((note) => (note ? element("div.soft", note) : ""))),
      Score: element("div", session.traits ? byTrait(session, score) : score(session), namesScales && session.scale ? element("div.soft", session.scale) : ""),
      Change: session.not_compared ? "Not compared" : ofEach(session, "change", change),
      "From baseline": session.not_compared_with_baseline ? "Not compared" : ofEach(session, "change_from_baseline", fromBaseline),
      Decision: ofEach(session, "decision", decision),
      ...ownCells(session),
    };
    return headings.map((heading) => cells[heading]);
  }
  return table(headings, sessions.map(row), "cards", (heading) => CLASSES[heading] ?? "");
}

// `classOf` gives a column's class from its heading. Cells carry their heading for narrow screens.
export function table(headings, rows, className, classOf = () => "") {
  function cell(content, place) {
    const node = element("td", { className: classOf(headings[place]) }, content ?? "–");
    node.dataset.heading = headings[place];
    node.classList.toggle("blank", node.textContent === "–");
    return node;
  }
  const head = headings.map((heading) => element("th", { className: classOf(heading), scope: "col" }, heading));
  const body = rows.map((cells) => element("tr", cells.map(cell)));
  return element("table", { className }, element("thead", element("tr", head)), element("tbody", body));
}

// A term without a value is left out.
export function facts(values) {
  return element("dl", Object.entries(values).map(([term, value]) => (value ? element("div", element("dt", term), element("dd", value)) : "")));
}
