// In text that runs from right to left, a browser draws "10 - 3" as "3 - 10", and "-3" as "3-".
import { element } from "./dom.js";

// Sums in Arabic digits and letters are written from right to left, and are left alone. Those in Persian digits are not.
const RIGHT_TO_LEFT = String.raw`\u0590-\u0669\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}`;
const FORMULA = "\ufffc";
const SYMBOL = String.raw`0-9\u06f0-\u06f9\p{sc=Latin}\p{sc=Greek}\p{No}\p{Sc}${FORMULA}%\u066a°′√∞□_`;
const ENDS_A_SUM = String.raw`${RIGHT_TO_LEFT}\n()\[\]{}`;
const bracketed = (depth) => String.raw`[(\[{](?:[^${ENDS_A_SUM}]${depth ? `|${bracketed(depth - 1)}` : ""})*[)\]}]`;
const TERM = `(?:[${SYMBOL}]|${bracketed(3)})`;
const BETWEEN = `[^${ENDS_A_SUM}${SYMBOL}]`;
// Punctuation ends a sum, as in "question 2: 10 - 3", but not a phrase in Latin letters.
const PHRASE = `[A-Za-z]{3}(?:${BETWEEN}*${TERM})*`;
const OPERATOR = String.raw`(?: +[:?] |(?![.,;:?]\s|["«»“”])${BETWEEN})`;
const SUM = `[-+−±]?(?:${PHRASE}|${TERM})(?:${OPERATOR}*(?:${PHRASE}|${TERM}))*(?:!| *= *[?؟]| *=(?= *$))?`;
const SUMS = new RegExp(`^[^${RIGHT_TO_LEFT}\\n]+$|${SUM}`, "gmu");
const HAS_MATHEMATICS = new RegExp(String.raw`[\p{N}\p{Sm}${FORMULA}]|(^|\s)-`, "u");
// An Arabic digit, or a lone letter other than the word for "and".
const ARABIC_TERM = String.raw`[\u0660-\u0669\u0621-\u063a\u0641-\u0647\u0649\u064a]`;
const SIGN = String.raw` *[-*/\p{Sm}] *`;
const ARABIC_SUM_BEFORE = new RegExp(String.raw`\P{L}${ARABIC_TERM}\p{No}?${SIGN}[-−]?$`, "u");
const ARABIC_SUM_AFTER = new RegExp(String.raw`^(${SIGN})?${ARABIC_TERM}\P{L}`, "u");

// Each character of the text, with its place in the page. Blocks are on lines of their own.
function characters(node) {
  if (node instanceof Text) return node.data.split("").map((character, offset) => ({ character, node, offset }));
  if (node.matches("math, code, img")) return [{ character: FORMULA, node }];
  const within = [...node.childNodes].flatMap(characters);
  return node.matches("em, strong") ? within : [{ character: "\n" }, ...within, { character: "\n" }];
}

function isolate(first, last) {
  const range = new Range();
  if (first.node instanceof Text) range.setStart(first.node, first.offset);
  else range.setStartBefore(first.node);
  if (last.node instanceof Text) range.setEnd(last.node, last.offset + 1);
  else range.setEndAfter(last.node);
  range.insertNode(element("span", { dir: "ltr" }, range.extractContents()));
}

export function keepSumsInOrder(node) {
  if (node.closest("[dir]").dir !== "rtl") return;
  const places = characters(node);
  const text = places.map(({ character }) => character).join("");
  // From the end, so that the places before stay as they are.
  for (const { 0: sum, index } of [...text.matchAll(SUMS)].reverse()) {
    // After a letter it is a hyphen, as in Hebrew's prefixes.
    const start = index + (sum[0] === "-" && /[\p{L}\p{N}]/u.test(text[index - 1]));
    const end = index + sum.length;
    const firstTerm = index + /^[-+−]/.test(sum);
    if (ARABIC_SUM_BEFORE.test(text.slice(0, firstTerm)) || ARABIC_SUM_AFTER.test(text.slice(end))) continue;
    if (HAS_MATHEMATICS.test(sum)) isolate(places[start], places[end - 1]);
  }
}
