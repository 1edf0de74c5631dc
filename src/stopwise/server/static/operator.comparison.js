// The latest tests beside what a simulation of the design predicts.
import { element, filled } from "./dom.js";
import { counted, number, own, stoppedBy } from "./operator.cells.js";
import { keepFresh } from "./operator.refreshing.js";

const SIMULATION_SECONDS = 300;

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function beside(heading, shares, anyLive, worded = String) {
  const longest = Math.max(...shares.flatMap((share) => [share.live, share.predicted]));
  function bar(kind, share) {
    const node = element(kind);
    node.style.width = `${(100 * share) / longest}%`;
    return node;
  }
  const rows = shares.map(({ name, live, predicted }) => {
    const bars = [bar("span.bar", live), bar("span.bar.predicted", predicted)];
    return filled("share", { name: worded(name), live: anyLive ? percent(live) : "–", predicted: percent(predicted), bars });
  });
  return filled("shares", { heading, rows });
}

const mean = (what, { live, predicted }, digits) => [`Mean ${what} `, number(live, digits), ", predicted ", number(predicted, digits), ". "];

function draw(overview, figures) {
  const { compared, left_out: leftOut, follow_ups: followUps } = overview;
  const anyEnded = compared || leftOut || followUps;
  function ofTrait(trait) {
    const means = element("p", mean("length", trait.mean_length, 1), mean("SE", trait.mean_se, 3));
    return element("section", element("h3", own(trait.name)), means, beside("Closed by", trait.reasons, compared, stoppedBy));
  }
  const slots = {
    design: `${overview.rule}; ${overview.description}`,
    noneEnded: !anyEnded && "No test has ended yet.",
    compared: anyEnded && counted(compared, "test"),
    leftOut: leftOut && counted(leftOut, "test"),
    followUps: followUps && counted(followUps, "test"),
    meanLength: mean("length", overview.mean_length, 1),
    lengths: beside("Items", overview.lengths, compared),
    reasons: beside("Reason", overview.reasons, compared, stoppedBy),
    exposure: beside("Item", overview.exposure, compared),
    traits: overview.traits.map(ofTrait),
  };
  figures.replaceChildren(filled("compared", slots));
}

export function showComparison({ signal, ask }) {
  keepFresh("comparison", signal, () => ask("overview", { seconds: SIMULATION_SECONDS }), draw, 15);
}
