import { byId, element, table } from "./dom.js";

const REFRESH_MILLISECONDS = 5000;
let key, shown;

async function call(path) {
  const reply = await fetch(`v1/${path}`, { headers: { Authorization: `Bearer ${key}` } }).catch(() => null);
  byId("notice").textContent = reply?.ok ? "" : reply?.status === 401 ? "That is not the operator's key." : reply?.status === 404 ? "Not found." : "The server does not answer.";
  return reply?.ok ? reply.json() : null;
}

function share(value, kind) {
  const bar = element("span", { className: `bar ${kind}` });
  bar.style.width = `${100 * value}%`;
  return element("span", {}, `${(100 * value).toFixed(1)}%`, bar);
}

const beside = (heading, rows) => table([heading, "Live", "Predicted"], rows.map((row) => [row.name, share(row.live, "live"), share(row.predicted, "predicted")]));

const decision = (result) => (result.score_disagrees ? `${result.decision} (the score disagrees)` : result.decision);

const mean = ({ live, predicted }, digits) => `${live?.toFixed(digits) ?? "–"}, predicted ${predicted?.toFixed(digits) ?? "–"}`;

function traitOverview(trait) {
  const means = `Mean length ${mean(trait.mean_length, 1)}. Mean SE ${mean(trait.mean_se, 3)}.`;
  return element("section", {}, element("h2", {}, trait.name), element("p", {}, means), beside("Closed by", trait.reasons));
}

// A test that began under an earlier design may have other traits than the current one.
function scores(test) {
  if (!test.traits) return test.score?.toFixed(2);
  return byTrait(test, (trait) => trait.score?.toFixed(2));
}

function decisions(test) {
  if (test.status === "incomplete") return "incomplete";
  const decided = Object.values(test.traits ?? {}).some((trait) => trait.decision !== null);
  return decided ? byTrait(test, decision) : decision(test);
}

const byTrait = (test, value) => element("div", {}, ...Object.entries(test.traits).map(([name, trait]) => element("div", {}, `${name}: ${value(trait) ?? "–"}`)));

async function refresh() {
  const name = byId("test").value;
  const overview = await call(`tests/${name}/overview`);
  if (name !== byId("test").value) return; // Another test was chosen while this one's prediction was made.
  // Redrawing what has not changed would take the keyboard's focus away.
  if (!overview || shown === (shown = JSON.stringify(overview))) return;
  byId("design").textContent = `${overview.rule}; ${overview.description}`;
  byId("totals").textContent = `${overview.finished} finished, ${overview.incomplete} incomplete and ${overview.in_progress} in progress among the latest sessions. Mean length ${mean(overview.mean_length, 1)}.`;
  byId("lengths").replaceChildren(beside("Items", overview.lengths));
  byId("reasons").replaceChildren(beside("Reason", overview.reasons));
  byId("exposure").replaceChildren(beside("Item", overview.exposure));
  byId("traits").replaceChildren(...overview.traits.map(traitOverview));
  const opener = (test) => element("button", { className: "link", onclick: () => showPath(test.id) }, test.reference ?? test.id.slice(0, 8));
  const rows = overview.latest.map((test) => [opener(test), new Date(test.started_at).toLocaleString(), test.length, scores(test), decisions(test), test.reason ?? "in progress"]);
  byId("latest").replaceChildren(table(["Session", "Started", "Items", `Score (${overview.scale})`, "Decision", "Stopped by"], rows));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function chart(answers) {
  const spread = (answer) => Math.min(answer.se ?? 1.5, 1.5);
  const low = Math.floor(Math.min(...answers.map((answer) => answer.theta - spread(answer))));
  const high = Math.ceil(Math.max(...answers.map((answer) => answer.theta + spread(answer))));
  const x = (answer) => 40 + (590 * (answer.position - 0.5)) / answers.length;
  const y = (theta) => 175 - (165 * (theta - low)) / (high - low);
  const levels = Array.from({ length: high - low + 1 }, (_, step) => low + step);
  return shape(
    "svg",
    { viewBox: "0 0 640 200", role: "img", "aria-label": "The estimate and its standard error after each answer, as in the table below" },
    ...levels.flatMap((level) => [shape("path", { d: `M35 ${y(level)}H635`, stroke: "#e3e7ec" }), shape("text", { x: 28, y: y(level) + 4, "text-anchor": "end" }, level)]),
    shape("polyline", { points: answers.map((answer) => `${x(answer)},${y(answer.theta)}`).join(" "), fill: "none", stroke: "#005a8f" }),
    ...answers.flatMap((answer) => [
      shape("path", { d: `M${x(answer)} ${y(answer.theta - spread(answer))}V${y(answer.theta + spread(answer))}`, stroke: "#8a939e", "stroke-width": 2 }),
      shape("circle", { cx: x(answer), cy: y(answer.theta), r: 3.5, fill: "#005a8f" }),
      shape("text", { x: x(answer), y: 195, "text-anchor": "middle" }, answers.length <= 30 || answer.position % 10 === 0 ? answer.position : ""),
    ]),
  );
}

function traitPath(test, name) {
  const answers = test.answers.map((answer) => ({ position: answer.position, ...answer.traits[name] }));
  const result = test.traits?.[name];
  const ending = result ? [element("p", {}, `Closed by ${result.reason} after ${result.length} of its own items.`)] : [];
  return element("section", {}, element("h3", {}, name), ...ending, chart(answers));
}

function pathDetails(test) {
  const names = Object.keys(test.answers[0].traits ?? {});
  const headings = names.length ? names.flatMap((name) => [`${name}: theta`, `${name}: SE`]) : ["Theta", "SE"];
  const estimates = (answer) => (names.length ? names.map((name) => answer.traits[name]) : [answer]).flatMap(({ theta, se }) => [theta.toFixed(2), se?.toFixed(3)]);
  const rows = test.answers.map((answer) => [answer.position, answer.item, answer.kind === "answer" ? answer.category : answer.kind, ...estimates(answer), answer.seconds.toFixed(1)]);
  const charts = names.length ? names.map((name) => traitPath(test, name)) : [chart(test.answers)];
  return [...charts, element("div", { className: "scrolling", tabIndex: 0 }, table(["Position", "Item", "Category", ...headings, "Seconds"], rows))];
}

async function showPath(id) {
  const test = await call(`sessions/${encodeURIComponent(id)}/path`);
  if (!test) return;
  const heading = element("h2", { tabIndex: -1 }, `Session ${test.reference ?? test.id}`);
  byId("path").replaceChildren(
    heading,
    element("p", {}, test.reason ? `Stopped by ${test.reason} after ${test.length} items.${test.status === "incomplete" ? " The test is incomplete." : ""}` : "Not finished."),
    ...(test.answers.length ? pathDetails(test) : []),
  );
  heading.focus();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => (event.preventDefault(), action()));
}

// The key stays in this page's memory: it is in no address, cookie or storage.
onSubmit("sign-in", async () => {
  key = byId("key").value.trim();
  const names = await call("tests");
  if (!names) return;
  byId("test").replaceChildren(...names.map((name) => element("option", {}, name)));
  byId("sign-in").hidden = true;
  byId("dashboard").hidden = false;
  byId("test").focus();
  for (;;) {
    await refresh();
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLISECONDS));
  }
});
onSubmit("find", () => showPath(byId("session").value.trim()));
byId("test").addEventListener("change", refresh);
