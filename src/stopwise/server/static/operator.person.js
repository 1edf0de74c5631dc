// One person's tests, their own data and erasing them, and the references that are alike.
import { byId, element, filled } from "./dom.js";
import { moment, own, scoresOf, sessionTable, table } from "./operator.cells.js";
import { chart } from "./operator.chart.js";
import { ask, send } from "./operator.connection.js";
import { save } from "./operator.downloads.js";
import { stepInWords } from "./operator.path.js";
import { showFresh } from "./operator.refreshing.js";
import { addView, opener } from "./operator.views.js";

// The quotation marks show any spaces at its ends.
const person = (reference) => element("p.exact", opener({ kind: "person", reference }, ["“", own(reference), "”"]));

// One for each trait and scale, of the results that count.
function charts(sessions) {
  const points = sessions.flatMap((session, index) => {
    if (session.status !== "finished" || session.superseded) return [];
    const scores = Object.entries(session.traits ? scoresOf(session) : { Score: session });
    return scores.map(([name, { score, score_se }]) => ({ title: `${name}: ${session.scale ?? "theta"}`, position: index + 1, theta: score, se: score_se ?? 0 }));
  });
  return points.length && [...Map.groupBy(points, ({ title }) => title)].map(([title, some]) => element("div", element("p", own(title)), chart(some, Infinity)));
}

function inWords({ answers }, index) {
  const rows = answers.map((step) => [own(step.question ?? step.item), stepInWords(step, step.category === null ? null : own(step.answer ?? `Category ${step.category}`))]);
  return rows.length ? element("details", element("summary", `Answers of no. ${index + 1}`), table(["Question", "Answer"], rows, "worded")) : "";
}

function ofTest([name, sessions]) {
  const ownCells = (session) => ({
    "No.": opener({ kind: "path", id: session.id }, `No. ${sessions.indexOf(session) + 1}`),
    Begun: session.started_at && moment(session.started_at),
  });
  const list = sessionTable(sessions, ["No.", "Visit", "Status", "Score", "Change", "From baseline", "Decision", "Begun"], ownCells);
  return filled("persons-test", { name, list, charts: charts(sessions), answers: sessions.map(inWords) });
}

addView("person", ({ reference }, view) => {
  // Somebody who has been erased leaves every page that still shows them.
  const load = () => send("people/find", { reference }).catch((failure) => (failure.status === 404 ? null : Promise.reject(failure)));
  async function download() {
    save(new Blob([JSON.stringify(await send("people/export", { reference }), null, 2)]), "person.json");
    return "Downloaded person.json.";
  }
  async function erase(values) {
    const { overwritten } = await send("people/erase", { reference, ...values }, "POST", null);
    return ["Erased.", overwritten ? "" : " Traces may remain on disk until you restart the server (SQLite) or run VACUUM FULL (PostgreSQL)."];
  }
  const reason = { label: "Reason for the log, without their name", required: true, maxLength: 1000 };
  const warning = " will lose their sessions, answers, scores and links in every test. This cannot be undone. Backups and exports keep their data.";
  const button = showFresh(view, ["All tests of ", own(reference)], load, (found) => {
    if (!found) return ["Nobody has this reference."];
    const actions = [
      button("Download their data", "The file is for them. It leaves out cancelled tests and the wording of exams.", {}, download, "button.quiet"),
      button("Erase this person", [own(reference), warning, found.tests.some(({ alerts }) => alerts.length) ? " Their alerts go too, even if nobody has dealt with them." : ""], { reason }, erase),
    ];
    const others = found.alike.length ? filled("alike-others", { others: found.alike.map(person) }) : "";
    return [element("div.controls", actions), others, ...[...Map.groupBy(found.tests, ({ test }) => test)].map(ofTest)];
  });
});

addView("alike", (_, view) => {
  const rows = (groups) => (groups.length ? groups.map((group) => element("div.controls", group.map(person))) : "There are none.");
  showFresh(view, "Similar references", () => ask("people/alike", { signal: view.signal }), (groups) => [filled("alike-groups", { groups: rows(groups) })]);
});

byId("more").append(opener({ kind: "alike" }, "Similar references"));
