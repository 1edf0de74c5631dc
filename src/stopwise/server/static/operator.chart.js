// Estimates in order, with their standard errors. Places across are percentages, so the text keeps its size at any width.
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

export function chart(estimates, widest = WIDEST_BAR) {
  const bars = estimates.map(({ position, theta, se }, place) => {
    const spread = Math.min(se ?? Infinity, widest);
    return { position, theta, x: `${(100 * (place + 0.5)) / estimates.length}%`, from: theta - spread, to: theta + spread };
  });
  const [least, most] = [Math.min(...bars.map((bar) => bar.from)), Math.max(...bars.map((bar) => bar.to))];
  const step = 10 ** Math.max(0, Math.ceil(Math.log10((most - least) / MOST_LABELS)));
  const low = step * Math.floor(least / step);
  const high = Math.max(step * Math.ceil(most / step), low + step);
  const y = (theta) => 8 + (HEIGHT * (high - theta)) / (high - low);
  const line = (kind, x1, from, x2, to) => shape("line", { class: kind, x1, y1: y(from), x2, y2: y(to) });
  const shapes = [];
  for (let level = low; level <= high; level += step) {
    shapes.push(line("grid", 0, level, "100%", level), shape("text", { class: "level", x: -6, y: y(level) + 4 }, String(level).replace("-", "−")));
  }
  bars.forEach(({ position, theta, x, from, to }, place) => {
    const next = bars[place + 1];
    shapes.push(line("spread", x, from, x, to), next ? line("step", x, theta, next.x, next.theta) : "", shape("circle", { cx: x, cy: y(theta), r: 3 }));
    if ((place + 1) % Math.ceil(bars.length / MOST_LABELS) === 0) shapes.push(shape("text", { x, y: HEIGHT + 26 }, position));
  });
  return filled("chart", { shapes });
}
