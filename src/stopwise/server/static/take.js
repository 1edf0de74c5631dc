// Taking a test. What is on screen is what the server has stored, or else the page says so.
import { IN_OWN_ZONE, byId, element, openReport } from "./dom.js";
import { setClock, tick } from "./take.clock.js";
import { hasToken, request } from "./take.connection.js";
import { fitToScreen, markRestOfPassage } from "./take.fitting.js";
import { showAlerts, showEnd, showEnding, showFrame, showItem, showNothing, showReason, showStart } from "./take.screens.js";
import { dateLabel, label, useLanguage } from "./take.words.js";

const SETTLING_MS = 500;
const PAUSE_MS = 1000;
const LONGEST_WAIT_MS = 30000;

const [main, form, notice] = ["main", "question", "notice"].map(byId);
let page, state, settling;
// An answer that would end the test, until it is confirmed or changed.
let ending = null;
let problem = null;
// Taps with no pause between them are one run. One that began before the question could be read was not meant for it.
let lastTap = -Infinity;
let runIsStray = false;
let connected = true;
let sending = false;
let refreshing = false;

const chosen = () => form.querySelector(":checked");
const isSettling = () => main.matches(".settling");

function showNotice() {
  const words = connected ? problem : label("offline");
  // A screen reader would read the same words out again.
  if (notice.textContent !== (words?.textContent ?? "")) notice.replaceChildren(words ?? "");
}

function report(words) {
  problem = words;
  showNotice();
}

const call = (path, method = "GET", body) =>
  request(path, method, body, (gotThrough) => {
    connected = gotThrough;
    showNotice();
  });

// An answer that is on its way cannot be changed, so the controls must not seem to change it.
function lock(locked) {
  sending = locked;
  for (const control of document.querySelectorAll("input, button")) control.disabled = locked;
}

// The second half of a double tap would land on a question that nobody has read.
function ignoreTapsBriefly() {
  runIsStray = true;
  main.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => main.classList.remove("settling"), SETTLING_MS);
}

// Why the answer to the question on screen is not the one that counts. Running out of time takes up one position.
function loss(next) {
  if (next.item && next.question <= state.question) return label("replaced");
  const ranOutHere = next.timed_out && next.position === state.position + 1;
  return label(ranOutHere ? "late" : "answered", { position: state.question });
}

// A visit's first item can change until it is answered.
const isOnScreen = ({ position, item }) => position === state?.position && item?.id === state.item?.id;

// `unstored` is true if the screen holds an answer that the server has not taken.
function show({ content: next, sent, status, detail }, unstored = false) {
  setClock(next, sent);
  if (!next) {
    state = null;
    showNothing();
    report([403, 410].includes(status) ? null : label("invalid"));
    if (status === 410) showReason(page ? label("cancelled") : element("span", { dir: "auto" }, detail));
    if (status === 403) setTimeout(open, PAUSE_MS); // The link has closed, and the page's settings say when.
    return;
  }
  showAlerts(next.alerts);
  if (isOnScreen(next)) return;
  report(unstored ? loss(next) : null);
  // A notice lies over the page. One that comes with a question gets room, which stays until the next question.
  main.style.setProperty("--notice", `${notice.offsetHeight}px`);
  const instructionsSeen = Boolean((state && next.position > 1) || page.time_limit);
  state = next;
  ending = null;
  if (state.item) showItem(page, state, instructionsSeen);
  else showEnd(page, state, unstored, showReport);
  ignoreTapsBriefly();
}

async function showReport() {
  const reply = await call(`/report?${IN_OWN_ZONE}`);
  if (reply.content) openReport(reply.content);
  else show(reply);
}

async function begin() {
  lock(true);
  const reply = await call("");
  lock(false);
  show(reply);
}

// A new version, with another time limit, may have been published while this screen waited.
async function start() {
  lock(true);
  const { content } = await call("/page");
  if (!content || JSON.stringify({ ...content, started: false }) === JSON.stringify(page)) begin();
  else location.reload();
}

async function send(answer) {
  if (sending) return;
  const { position, item } = state;
  lock(true);
  report(null);
  const reply = await call(`/answers/${position}`, "PUT", { item: item.id, may_end: !page.go_back, ...answer });
  const refused = !reply.content;
  const latest = refused ? await call("") : reply;
  lock(false);
  show(latest, refused);
  // Neither the time nor another window was the cause.
  if (!isOnScreen({ position, item })) return;
  if (reply.status === 412) hold({ ...answer, may_end: true });
  else report(label("unavailable"));
}

function hold(answer) {
  ending = answer;
  showEnding(Boolean(answer));
  if (answer) ignoreTapsBriefly();
}

async function goBack() {
  if (sending) return;
  const { position } = state;
  lock(true);
  const reply = await call(`/answers/${position - 1}`, "DELETE");
  const latest = reply.content ? reply : await call("");
  lock(false);
  show(latest);
  if (state?.item && (!reply.content || state.position !== position + 1)) report(label("replaced"));
}

function skip() {
  form.reset();
  hold(null);
  send({ skip: true });
}

// The button is in the notice, where more taps on Skip do not reach it.
function askBeforeSkipping() {
  const button = element("button", { onclick: skip }, label("skip"));
  report(element("span.asking", label("confirm_skip"), " ", button));
  notice.focus({ preventScroll: true });
}

function noteTap() {
  const now = performance.now();
  if (isSettling()) runIsStray = true;
  else if (now - lastTap > PAUSE_MS) runIsStray = false;
  lastTap = now;
}

// Never before the test has begun, since a look at the session starts its clock.
async function refresh() {
  if (!state?.item || sending || refreshing) return;
  const before = state;
  refreshing = true;
  const reply = await call("");
  refreshing = false;
  const overtaken = sending || state !== before;
  if (!overtaken) show(reply, Boolean(chosen()));
}

// The server says when the link opens, since the device's clock may be wrong and the operator may move the time.
function wait() {
  const early = ["early", "too_soon"].includes(page.shut);
  showReason(dateLabel(page.shut, early ? page.opens_at : page.closes_at));
  if (early) setTimeout(open, Math.min(Math.max(new Date(page.opens_at) - Date.now(), PAUSE_MS), LONGEST_WAIT_MS));
}

async function open() {
  const reply = hasToken ? await call("/page") : {};
  if (!reply.content) return show(reply);
  if (!page) {
    useLanguage(reply.content);
    showFrame(reply.content);
  }
  page = reply.content;
  if (!page.available) report(label("unavailable"));
  else if (page.shut) wait();
  else if (page.time_limit && !page.started) showStart(page, start);
  else begin();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (ending) send(ending);
  else if (chosen()) send({ response: Number(chosen().value) });
  else report(label("choose"));
});
byId("skip").addEventListener("click", (event) => {
  const byStrayTap = runIsStray && event.detail > 0; // A key's click has no count.
  if (chosen() || byStrayTap) askBeforeSkipping();
  else skip();
});
byId("back").addEventListener("click", goBack);
form.addEventListener("change", () => {
  report(null);
  hold(null);
});
document.addEventListener("pointerdown", noteTap);
document.addEventListener("mousedown", (event) => {
  if (isSettling()) event.preventDefault(); // The focus stays on the new question.
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
for (const event of ["pageshow", "online", "offline"]) addEventListener(event, refresh);
addEventListener("resize", fitToScreen);
main.addEventListener("load", fitToScreen, { capture: true }); // Of a picture.
byId("passage").addEventListener("scroll", markRestOfPassage);
addEventListener("hashchange", () => location.reload());
setInterval(() => tick() && refresh(), 250);
open();
