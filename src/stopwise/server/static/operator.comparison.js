// The latest tests beside what a simulation of the design predicts.
import { byId, element } from "./dom.js";
import { counted, number, numeric, own, table } from "./operator.cells.js";
import { ask } from "./operator.connection.js";
import { keepFresh } from "./operator.refreshing.js";

const SIMULATION_SECONDS = 300;

const percent = (share) => element("span.number", `${(100 * share).toFixed(1)}%`);
const key = (kind, words) => ({ heading: element(`span.key.${kind}`, words), className: "numeric" });

// Both bars lie in one cell, so that equal shares have equal lengths.
function beside(heading, rows, anyLive) {
  const longest = Math.max(...rows.flatMap((row) => [row.live, row.predicted]));
  function bar(row, kind) {
    const node = element(`span.bar.${kind}`);
    node.style.width = `${(100 * row[kind]) / longest}%`;
    return node;
  }
  const bars = { heading: element("span.unseen", "As bars"), className: "bars" };
  const cells = (row) => [own(row.name), anyLive ? percent(row.live) : "–", percent(row.predicted), element("div", bar(row, "live"), bar(row, "predicted"))];
  return table([heading, key("live", "Live"), key("predicted", "Predicted"), bars], rows.map(cells));
}

const mean = (what, { live, predicted }, digits) => [`Mean ${what} `, number(live, digits), ", predicted ", number(predicted, digits), ". "];
const part = (id, heading, ...content) => element("section", id ? { id } : {}, element("h3", heading), ...content);

function basis({ compared, left_out: leftOut, follow_ups: followUps }) {
  if (!compared && !leftOut && !followUps) return "No test has ended yet. ";
  const others = leftOut ? `Left out: ${counted(leftOut, "test")} with other items, rules or limits than the current design. ` : "";
  const later = followUps ? `Left out: ${counted(followUps, "follow-up")}, since the prediction is for first visits. ` : "";
  return `Compared: ${counted(compared, "test")}, the latest to end. ${others}${later}`;
}

function figures(overview) {
  const anyLive = overview.compared > 0;
  function ofTrait(trait) {
    const means = element("p", ...mean("length", trait.mean_length, 1), ...mean("SE", trait.mean_se, 3));
    return part(null, own(trait.name), means, beside("Closed by", trait.reasons, anyLive));
  }
  return [
    element("p.soft", `${overview.rule}; ${overview.description}`),
    element("p", { id: "basis" }, basis(overview), ...mean("length", overview.mean_length, 1)),
    element(
      "div.columns",
      part("lengths", "Length", beside("Items", overview.lengths, anyLive)),
      part("reasons", "Why tests stopped", beside("Reason", overview.reasons, anyLive)),
      part("exposure", "Most exposed items", beside("Item", overview.exposure, anyLive)),
    ),
    element("div.columns", { id: "traits" }, ...overview.traits.map(ofTrait)),
  ];
}

export function showComparison({ address, signal }) {
  const section = byId("comparison");
  const load = () => ask(`${address}/overview`, { signal, seconds: SIMULATION_SECONDS });
  keepFresh(section, signal, 15, load, (overview) => section.querySelector(".figures").replaceChildren(...figures(overview)));
}
