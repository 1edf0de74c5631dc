// The running estimate. Places across are percentages, so the text keeps its size at any width.
import { filled } from "./dom.js";

// The template is taller, to leave room for the labels.
const HEIGHT = 150;
const WIDEST_BAR = 1.5; // The first answers' standard errors can be huge, or infinite.
const MOST_LABELS = 10;

function shape(tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  node.textContent = text;
  return node;
}

export function chart(estimates) {
  const bars = estimates.map(({ position, theta, se }) => {
    const spread = Math.min(se ?? Infinity, WIDEST_BAR);
    return { position, theta, x: `${(100 * (position - 0.5)) / estimates.length}%`, from: theta - spread, to: theta + spread };
  });
  const low = Math.floor(Math.min(...bars.map((bar) => bar.from)));
  const high = Math.ceil(Math.max(...bars.map((bar) => bar.to)));
  const y = (theta) => 8 + (HEIGHT * (high - theta)) / (high - low);
  const line = (kind, x1, from, x2, to) => shape("line", { class: kind, x1, y1: y(from), x2, y2: y(to) });
  const shapes = [];
  for (let level = low; level <= high; level++) {
    shapes.push(line("grid", 0, level, "100%", level), shape("text", { class: "level", x: -6, y: y(level) + 4 }, String(level).replace("-", "−")));
  }
  bars.forEach(({ position, theta, x, from, to }, place) => {
    const next = bars[place + 1];
    shapes.push(line("spread", x, from, x, to), next ? line("step", x, theta, next.x, next.theta) : "", shape("circle", { cx: x, cy: y(theta), r: 3 }));
    if (position % Math.ceil(bars.length / MOST_LABELS) === 0) shapes.push(shape("text", { x, y: HEIGHT + 26 }, position));
  });
  return filled("chart", { shapes });
}
