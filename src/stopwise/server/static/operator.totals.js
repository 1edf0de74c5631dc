// How many sessions the test has.
import { STATUSES, facts, level, number } from "./operator.cells.js";
import { keepFresh } from "./operator.refreshing.js";

// Gives the function that refreshes them.
export function showTotals({ signal, ask }, onChange) {
  function draw(totals, figures) {
    const counts = { Sessions: number(totals.sessions) };
    for (const status in STATUSES) counts[STATUSES[status]] = number(totals[status]);
    const whose = totals.highest_trait ? " (highest trait)" : "";
    for (const { decision, count } of totals.decisions) {
      // A side such as "none" would pass for one more status.
      counts[(totals.sides[decision] ? "Decision: " : "") + level(decision, totals.sides) + whose] = number(count);
    }
    figures.replaceChildren(facts(counts));
    onChange(totals);
  }

  return keepFresh("totals", signal, () => ask("totals"), draw);
}
