// What the page shows: the start, an item, and the end.
import { byId, element } from "./dom.js";
import { fitToScreen } from "./take.fitting.js";
import { keepSumsInOrder } from "./take.sums.js";
import { dateLabel, label, markLanguage, number, timeLabel } from "./take.words.js";

const [instructions, passageBox, message, alerts] = ["instructions", "passage", "message", "alerts"].map(byId);
let passageId;

const sentence = (name, values) => element("p", label(name, values));
const terms = (page, isFinal = !page.go_back) => [isFinal ? sentence("final") : "", page.skip ? sentence(`skip_${page.skip_counts_as}`) : ""];
const forfeiting = (page) => (page.rest_wrong ? sentence("rest_wrong") : "");
const closing = (page) => (page.closes_at ? element("p", dateLabel("closes", page.closes_at)) : "");

// The only markup that the page takes in is what the server has rendered and sanitised.
function fill(node, text, html) {
  const rendered = typeof html === "string";
  node.className = rendered ? "rendered" : "plain";
  if (rendered) node.innerHTML = html;
  else node.textContent = text;
  keepSumsInOrder(node);
}

function addOption(value, text, html) {
  const input = element("input", { type: "radio", name: "option", value });
  const wording = element("span");
  byId("options").append(element("label.option", input, wording));
  fill(wording, text, html);
  // MathML gives a control no name, so its LaTeX does.
  if (wording.querySelector("math")) input.setAttribute("aria-label", text.replace(/(^|[^\\])\$+/g, "$1"));
}

export function showFrame(page) {
  document.title = page.title;
  fill(byId("title"), page.title);
  markLanguage(instructions, page.borrowed_instructions ?? page);
  fill(instructions, page.instructions, page.instructions_html);
  passageBox.dataset.more = page.labels.more;
  for (const node of document.querySelectorAll("[data-label]")) node.append(label(node.dataset.label));
  byId("skip").hidden = !page.skip;
}

function showLength({ length }, isFirst) {
  byId("length").hidden = !(length && isFirst);
  if (length) byId("length").replaceChildren(label("length", { count: [...new Set(length.usual)].map((each) => number(each)).join("–") }));
}

export function showEnding(isEnding) {
  byId("ending").hidden = !isEnding;
  byId("next").replaceChildren(label(isEnding ? "finish" : "next"));
  if (!isEnding) return;
  byId("ending").focus(); // Not the button, which a key that is held down would press.
  byId("next").scrollIntoView({ block: "nearest" });
}

// Why there is no test to take. It is no fault of the reader's, so it is not shown as one.
export function showReason(words) {
  if (message.textContent === words.textContent) return;
  showNothing();
  message.append(element("p", { tabIndex: -1 }, words));
  startAt(message.firstChild);
}

// A message stays for good, and a screen reader reads it out once.
export function showAlerts(raised) {
  for (const { message, language, direction } of raised) {
    if ([...alerts.children].some((node) => node.textContent === message)) continue;
    const node = element("p.plain", { lang: language, dir: direction }, message);
    node.setAttribute("role", "alert");
    alerts.append(node);
  }
}

export function showStart(page, begin) {
  instructions.hidden = !page.instructions;
  showLength(page, true);
  const button = element("button", { onclick: begin }, label("begin"));
  message.replaceChildren(element("p", timeLabel("timed", page.time_limit, "long")), forfeiting(page), closing(page), ...terms(page), button);
  fitToScreen();
}

export function showNothing() {
  byId("item").hidden = byId("length").hidden = instructions.hidden = true;
  showPassage(null);
  message.replaceChildren();
}

export function showItem(page, { item, question, answered, undos_left, earlier_response }, instructionsSeen) {
  message.replaceChildren();
  byId("item").hidden = false;
  byId("terms").replaceChildren(...terms(page, !undos_left), page.time_limit ? "" : closing(page));
  instructions.hidden = !page.instructions;
  byId("heading").replaceChildren(label("question", { position: question }));
  showLength(page, question === 1);
  showEnding(false);
  byId("back").hidden = !undos_left || question === 1;
  byId("progress").hidden = !page.length;
  if (page.length) byId("progress").value = page.length.progress[answered] ?? page.length.progress.at(-1);
  markLanguage(byId("text").parentNode, item);
  fill(byId("text"), item.text ?? item.id, item.html?.text);
  const options = item.options.length ? item.options : Array.from({ length: item.choices }, (_, index) => number(index));
  byId("options").replaceChildren();
  options.forEach((text, value) => addOption(value, text, item.html?.options[value]));
  if (earlier_response !== null) byId("options").querySelectorAll("input")[earlier_response].checked = true;
  const isNewPassage = showPassage(item.passage);
  fitToScreen();
  // Neither takes a key press as an answer, so a key that is held down stops here.
  startAt(isNewPassage ? passageBox : byId("heading"));
  if (instructionsSeen || alerts.hasChildNodes()) scrollPastLongInstructions();
}

// The passage that is already there is left alone, so that the reader keeps their place in it.
function showPassage(passage) {
  const isNew = Boolean(passage) && passage.id !== passageId;
  passageId = passage?.id;
  passageBox.hidden = !passage;
  byId("main").classList.toggle("reading", Boolean(passage));
  if (isNew) {
    markLanguage(passageBox, passage);
    fill(passageBox, passage.text, passage.html);
    passageBox.scrollTo(0, 0);
  }
  return isNew;
}

function scrollPastLongInstructions() {
  if (byId("heading").getBoundingClientRect().top < innerHeight / 2) return;
  scrollTo(0, alerts.getBoundingClientRect().top - byId("bar").offsetHeight);
}

// Both `time_up` and `finished_text` say "saved", which is left unsaid if the last answer on screen was not.
export function showEnd(page, state, lastAnswerLost, showReport) {
  const heading = element("h2", { tabIndex: -1 }, label("finished"));
  showNothing();
  message.append(heading, element("p.when", page.visit ? label("visit", { visit: page.visit }) : "", dateLabel("taken", state.finished_at)));
  if (state.timed_out && !lastAnswerLost) message.append(sentence("time_up"));
  if (state.timed_out) message.append(forfeiting(page));
  else if (state.status !== "incomplete" && !lastAnswerLost) message.append(sentence("finished_text"));
  message.insertAdjacentHTML("beforeend", state.explanation_html);
  const actions = [
    page.show_report && element("button.quiet", { onclick: showReport }, label("report")),
    state.return_url && element("a.button", { href: state.return_url }, label("continue")),
  ];
  if (actions.some(Boolean)) message.append(element("p.actions", actions.filter(Boolean)));
  startAt(heading);
}

function startAt(node) {
  node.focus({ preventScroll: true });
  scrollTo(0, 0);
}
