// Labels, numbers and times in the link's language.
import { element } from "./dom.js";

// Until the server has said which language that is.
let labels = { offline: "The connection was lost. Trying again…", invalid: "This link is not valid." };
let borrowed = {};
let locale = "en";

export function markLanguage(node, { language, direction }) {
  node.lang = language;
  node.dir = direction;
}

export function useLanguage(page) {
  labels = page.labels;
  borrowed = page.borrowed_labels;
  markLanguage(document.documentElement, page);
  locale = localeOf(page.language);
}

function localeOf(language) {
  try {
    return Intl.getCanonicalLocales(language)[0];
  } catch {
    // A design may hold a tag that Intl refuses, such as de-DE-AT.
    return language.split("-")[0];
  }
}

// Each value is isolated, so that a minus sign or a unit stays in place in either direction.
export function label(name, values = {}) {
  const parts = labels[name].split(/(\{\w+\})/).map((part) => {
    const value = part.startsWith("{") ? values[part.slice(1, -1)] : undefined;
    return value === undefined ? part : element("bdi", typeof value === "number" ? number(value) : value);
  });
  const node = element("span", parts);
  if (borrowed[name]) markLanguage(node, borrowed[name]);
  return node;
}

export const number = (value, digits = 0) => value.toLocaleString(locale, { minimumFractionDigits: digits, maximumFractionDigits: digits });

// In the device's time zone, which it names.
export function dateLabel(name, moment) {
  const parts = { weekday: "long", year: "numeric", month: "long", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "long" };
  return element("span.dated", label(name, { time: new Date(moment).toLocaleString(localeFor(name), parts) }));
}

// A unit is a word of its label's sentence, so it is in that label's language.
const localeFor = (name) => (borrowed[name] ? localeOf(borrowed[name].language) : locale);

function unitFormat(name, unit, unitDisplay) {
  return new Intl.NumberFormat(localeFor(name), { style: "unit", unit, unitDisplay });
}

// "long" is for a sentence: 1 hour 30 minutes. "short" is for the running clock, and always has the seconds.
export function timeLabel(name, exactSeconds, length) {
  const seconds = Math.ceil(exactSeconds);
  if (namesMinutesItself(name)) {
    return label(name, { time: `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` });
  }
  const counts = { hour: Math.floor(seconds / 3600), minute: Math.floor(seconds / 60) % 60, second: seconds % 60 };
  const shown = Object.entries(counts).filter(([unit, count]) => count || (unit === "second" && length === "short"));
  return label(name, { time: shown.map(([unit, count]) => unitFormat(name, unit, length).format(count)).join(" ") });
}

// "Sie haben {time} Minuten" must not become "10 Minuten Minuten".
function namesMinutesItself(name) {
  const following = (labels[name].split("{time}")[1] ?? "").trim().toLowerCase();
  const words = ["long", "short"].map((length) => unitFormat(name, "minute", length).formatToParts(10).find((part) => part.type === "unit"));
  return words.some((word) => word && following.startsWith(word.value.toLowerCase().replace(".", "")));
}
