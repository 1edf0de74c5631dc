// One test, answer by answer.
import { byId, element } from "./dom.js";
import { STATUSES, change, counted, decision, facts, moment, number, numeric, own, sessionTable, shortName, table } from "./operator.cells.js";
import { chart } from "./operator.chart.js";
import { ask } from "./operator.connection.js";
import { keepFresh } from "./operator.refreshing.js";

const KINDS = { skip: "Skipped", timeout: "Time was up" };

function outcome(result) {
  const pairs = [];
  if (result.score !== null) pairs.push(["Score", number(result.score, 2)], ["Its SE", number(result.score_se, 2)]);
  if (result.decision !== null) pairs.push(["Decision", decision(result)]);
  if (result.change !== null) pairs.push(["Change", change(result)]);
  return pairs;
}

const earlier = (session) => own(session.previous_visit ?? session.previous_id?.slice(0, 8) ?? "–");

function visits(session) {
  if (!session.visits.length) return [];
  const ownCells = (each) => ({ Since: earlier(each), Begun: each.started_at && moment(each.started_at) });
  const listed = sessionTable(session.visits, ["Visit", "Status", "Score", "Change", "Since", "Decision", "Begun"], ownCells);
  listed.id = "visits";
  listed.tBodies[0].rows[session.visits.findIndex((each) => each.id === session.id)]?.setAttribute("aria-current", "true");
  return [element("h3", "This person's visits, in the order taken"), listed, ...(session.answers.length ? [element("h3", "This test, answer by answer")] : [])];
}

function about(session) {
  const pairs = [["Status", STATUSES[session.status]], ...outcome(session)];
  if (session.visit) pairs.unshift(["Visit", own(session.visit)]);
  if (session.not_compared) pairs.push(["Not compared", session.not_compared]);
  else if (session.previous_id) pairs.push(["Compared with", earlier(session)]);
  if (session.reason) pairs.push(["Stopped by", `${session.reason} after ${counted(session.length, "item")}`], ["Scale", session.scale ?? "–"]);
  if (session.language) pairs.push(["Language", session.language]);
  if (session.started_at) pairs.push(["Begun", moment(session.started_at)]);
  return facts([...pairs, ["Session", session.id]]);
}

function traitPath(session, name) {
  const estimates = session.answers.map((answer) => ({ position: answer.position, ...answer.traits[name] }));
  const result = session.traits?.[name];
  const ending = result ? facts([...outcome(result), ["Closed by", `${result.reason} after ${counted(result.length, "item")}`]]) : "";
  return element("section", element("h3", own(name)), ending, chart(estimates));
}

function steps(session) {
  const names = Object.keys(session.answers[0].traits ?? {});
  const headings = names.length ? names.map((name) => `${name}: theta\u00a0(SE)`) : ["Theta", "SE"];
  function row(answer) {
    const both = ({ theta, se }) => element("span", number(theta, 2), " (", number(se, 3), ")");
    const figures = names.length ? names.map((name) => both(answer.traits[name])) : [number(answer.theta, 2), number(answer.se, 3)];
    return [number(answer.position), own(answer.item ?? "–"), KINDS[answer.kind] ?? number(answer.category), ...figures, number(answer.seconds, 1)];
  }
  const columns = [numeric("No."), "Item", ...["Category", ...headings, "Seconds"].map(numeric)];
  return [
    element("p.soft", "The estimate of theta after each answer, give or take one standard error."),
    element("div.columns", ...(names.length ? names.map((name) => traitPath(session, name)) : [chart(session.answers)])),
    table(columns, session.answers.map(row), names.length ? "cards steps" : "steps"),
  ];
}

// Gives the function that shows a session's path, and follows it while it is open.
export function offerPaths(test) {
  const section = byId("path");
  const [heading, close, asOf, figures] = ["h2", "button", ".as-of", ".figures"].map((part) => section.querySelector(part));
  let life;
  test.signal.addEventListener("abort", () => life?.abort());

  return (opened) => {
    const { id } = opened;
    life?.abort();
    const { signal } = (life = new AbortController());
    heading.replaceChildren("Path of ", shortName(opened));
    asOf.replaceChildren();
    figures.replaceChildren("Loading…");
    section.hidden = false;
    heading.focus();
    section.scrollIntoView();
    close.onclick = () => {
      life.abort();
      section.hidden = true;
      (byId(`open-${id}`) ?? byId("reference")).focus();
    };
    const draw = (session) => figures.replaceChildren(about(session), ...visits(session), ...(session.answers.length ? steps(session) : []));
    keepFresh(section, signal, 5, () => ask(`sessions/${id}/path`, { signal }), draw);
  };
}
