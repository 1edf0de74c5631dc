// One test, answer by answer.
import { element, filled } from "./dom.js";
import { offerActions } from "./operator.actions.js";
import { STATUSES, change, counted, decision, facts, fromBaseline, moment, number, own, scoresOf, sessionTable, shortName, stoppedBy, table, timeAllowed } from "./operator.cells.js";
import { chart } from "./operator.chart.js";
import { ask } from "./operator.connection.js";
import { keepFresh } from "./operator.refreshing.js";
import { addView, opener } from "./operator.views.js";

const KINDS = { skip: "Skipped", timeout: "Time was up", forfeit: "Unanswered, so wrong", undo: "Went back" };
export const stepInWords = ({ kind }, given) => (kind === "taken_back" ? element("span", "Taken back: ", given ?? "Skipped") : (KINDS[kind] ?? given));

const outcome = (result) => ({
  Score: result.score !== null && number(result.score, 2),
  "Its SE": result.score !== null && number(result.score_se, 2),
  Decision: result.decision !== null && decision(result),
  Change: result.change !== null && change(result),
  "From baseline": result.change_from_baseline !== null && fromBaseline(result),
});
const ending = ({ reason, length }) => reason && `${stoppedBy(reason)} after ${counted(length, "item")}`;
const earlier = (session) => own(session.previous_visit ?? session.previous_id?.slice(0, 8));
const begun = (session) => session.started_at && moment(session.started_at);

function about(session) {
  return facts({
    Person: session.reference && opener({ kind: "person", reference: session.reference }, "All their tests"),
    Test: session.test,
    Visit: session.visit && own(session.visit),
    Status: STATUSES[session.status],
    Alerts: session.alerts.join(", "),
    ...Object.fromEntries(Object.entries(session.always).map(([id, answer]) => [`Answer to ${id}`, own(answer ?? "Unanswered")])),
    Attempt: session.attempt,
    "Seen before": session.repeated !== null && counted(session.repeated, "item"),
    "Wrong for lack of time": session.forfeited && counted(session.forfeited, "item"),
    Cancelled: session.cancelled_at && element("span", moment(session.cancelled_at), ": ", own(session.cancelled_because)),
    ...outcome(session),
    "Not compared": session.not_compared,
    "Compared with": !session.not_compared && session.previous_id && earlier(session),
    "Stopped by": ending(session),
    Scale: session.reason && (session.scale ?? "–"),
    Language: session.language,
    "Time allowed": timeAllowed(session),
    Opens: session.opens_at && moment(session.opens_at, "long"),
    Closes: session.closes_at && moment(session.closes_at, "long"),
    Begun: begun(session),
    Session: session.id,
  });
}

function visitTable({ id, visits }) {
  const ownCells = (each) => ({ Since: earlier(each), Begun: begun(each) });
  const listed = sessionTable(visits, ["Visit", "Status", "Score", "Change", "Since", "From baseline", "Decision", "Begun"], ownCells);
  listed.tBodies[0].rows[visits.findIndex((each) => each.id === id)]?.setAttribute("aria-current", "true");
  return listed;
}

function traitPath({ answers, traits }, name) {
  const estimates = answers.map((answer) => ({ ...answer, ...scoresOf(answer)[name] }));
  const result = traits?.[name];
  return element("section", element("h3", own(name)), result ? facts({ ...outcome(result), "Closed by": ending(result) }) : "", chart(estimates));
}

function stepTable(answers, names) {
  const headings = names ? names.map((name) => `${name}: theta\u00a0(SE)`) : ["Theta", "SE"];
  const both = ({ theta, se }) => element("span", number(theta, 2), " (", number(se, 3), ")");
  function row(answer) {
    const figures = names ? names.map((name) => both(scoresOf(answer)[name])) : [number(answer.theta, 2), number(answer.se, 3)];
    return [number(answer.position), own(answer.item), stepInWords(answer, answer.category === null ? null : number(answer.category)), ...figures, number(answer.seconds, 1)];
  }
  const classOf = (heading) => (heading === "Item" ? "" : "numeric");
  return table(["No.", "Item", "Category", ...headings, "Seconds"], answers.map(row), names ? "cards steps" : "steps", classOf);
}

function draw(session, figures) {
  const { answers, visits } = session;
  const slots = { about: about(session), visits: visits.length && visitTable(session) };
  if (answers.length) {
    const names = answers[0].traits && Object.keys(scoresOf(answers[0]));
    const counting = answers.filter(({ kind }) => !["taken_back", "undo"].includes(kind));
    slots.charts = counting.length && (names ? names.map((name) => traitPath({ ...session, answers: counting }, name)) : chart(counting));
    slots.steps = stepTable(answers, names);
  }
  figures.replaceChildren(filled("path-figures", slots));
}

addView("path", ({ id }, { section, heading, signal }) => {
  heading.append("One test");
  const showActions = offerActions(section, () => refresh());
  const refresh = keepFresh("path", signal, () => ask(`sessions/${id}/path`, { signal }), (session, figures) => {
    heading.replaceChildren("Path of ", shortName(session));
    showActions(session);
    draw(session, figures);
  });
});
