// The clock only shows the server's time. It ends nothing by itself.
import { byId } from "./dom.js";
import { timeLabel } from "./take.words.js";

const SPOKEN_AT = [300, 60, 10];
const SHORT_SECONDS = 60;
const MOST_DRIFT_SECONDS = 2;
const TRUSTED_SECONDS = 30;

const clock = byId("clock");
let reading, lastSure;

// `sent` is when the request left, so a slow reply never shows more time than there is.
export function setClock(state, sent) {
  reading = state?.item && state.seconds_left !== null ? { seconds: state.seconds_left, ...sent } : null;
  clock.hidden = !reading && !state?.timed_out;
  if (reading) makeRoom(reading.seconds);
  if (state?.timed_out) draw(0);
  if (!reading) byId("warning").replaceChildren();
  tick();
}

// True if the server should be asked: the time seems to be up, extra time may have been given, or the device's two
// clocks disagree.
export function tick() {
  if (!reading) return false;
  // The steady clock may stand still while a phone sleeps, and the wall clock may be set back.
  const steady = (performance.now() - reading.steady) / 1000;
  const wall = (Date.now() - reading.wall) / 1000;
  const left = Math.ceil(Math.max(0, reading.seconds - Math.max(steady, wall)));
  const drifted = Math.abs(wall - steady) > MOST_DRIFT_SECONDS;
  draw(left);
  if (drifted) return true;
  if (left && SPOKEN_AT.some((seconds) => left <= seconds && seconds < lastSure)) {
    byId("warning").replaceChildren(timeLabel("time_left", left, "long"));
  }
  lastSure = left;
  return left === 0 || steady > TRUSTED_SECONDS;
}

// On a narrow screen "59 min 59 sec" may take a line more than "1 hr 0 sec", and would move the question.
function makeRoom(seconds) {
  const unit = seconds < 3600 ? 600 : 3600;
  draw(seconds - (seconds % unit) + unit - 1);
  clock.style.minHeight = `${clock.getBoundingClientRect().height}px`;
}

function draw(left) {
  clock.replaceChildren(timeLabel("time_left", left, "short"));
  clock.classList.toggle("short", left <= SHORT_SECONDS);
}
