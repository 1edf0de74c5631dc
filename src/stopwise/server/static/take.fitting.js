// A phone shows no scroll bars, so whatever is too large for it must be made to fit, or say that there is more.
import { byId, element } from "./dom.js";
import { label } from "./take.words.js";

const SMALLEST_FORMULA_PX = 9;
const LINE_ENDS_AFTER = /^[+−±×·⋅÷=≠≈<>≤≥,;→⇒⇔∪∩∧∨]$/;

const isTooWide = (node) => node.scrollWidth > node.clientWidth + 1;

// Browsers do not break a formula into lines, but they do wrap a row of its parts.
function breakIntoParts(formula) {
  let part;
  for (const child of [...formula.children]) {
    part ??= formula.appendChild(document.createElementNS(formula.namespaceURI, "mrow"));
    part.append(child);
    if (child.previousSibling && LINE_ENDS_AFTER.test(child.textContent)) part = null;
  }
  formula.classList.add("in-parts");
}

// In Firefox a formula within a line cannot scroll, and would jut out of the page.
function frameIfJutting(formula) {
  if (formula.closest(".frame, table") || !isTooWide(formula.closest("p, li, .rendered"))) return;
  const frame = element("span.frame", { dir: "ltr" });
  formula.replaceWith(frame);
  frame.append(formula);
}

// In several lines, or else smaller. One that fits in neither way is left at full size, to scroll.
function fitFormula(formula) {
  const frame = formula.closest(".frame") ?? formula;
  formula.style.fontSize = "";
  if (isTooWide(formula) && !formula.matches(".in-parts")) breakIntoParts(formula);
  let size = parseFloat(getComputedStyle(formula).fontSize);
  while (isTooWide(frame) && --size >= SMALLEST_FORMULA_PX) formula.style.fontSize = `${size}px`;
  if (isTooWide(frame)) formula.style.fontSize = "";
}

export function markRestOfPassage() {
  const passage = byId("passage");
  passage.classList.toggle("cut", passage.scrollTop + passage.clientHeight < passage.scrollHeight - 8);
}

export function fitToScreen() {
  document.querySelectorAll("math").forEach(frameIfJutting);
  // Options are compared, so each must be seen whole. Elsewhere a formula on a line of its own keeps that one line.
  document.querySelectorAll(".option math, math:not([display=block])").forEach(fitFormula);
  for (const node of document.querySelectorAll(".rendered :is(table, pre, math, .frame)")) {
    const wide = isTooWide(node);
    if (wide === node.hasAttribute("tabindex")) continue;
    if (wide) {
      node.setAttribute("tabindex", 0); // A keyboard can scroll only what it can reach.
      node.before(element("span.more", { ariaHidden: "true" }, "↔\ufe0e ", label("more")));
    } else {
      node.removeAttribute("tabindex");
      node.previousSibling?.remove();
    }
  }
  markRestOfPassage();
}
