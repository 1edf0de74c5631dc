// Cancelling a test, replacing its link and changing its times.
import { IN_OWN_ZONE, element, openReport } from "./dom.js";
import { own, shortName } from "./operator.cells.js";
import { ask, send } from "./operator.connection.js";
import { confirmed } from "./operator.dialog.js";

const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const ZONES = [...new Set([OWN_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")])];

const REPORT = "Score report";

const reason = (required) => ({ label: required ? "Reason" : "Reason (optional)", required, maxLength: 1000, pattern: ".*\\S.*" });
// Swedish dates are written as the input wants them.
const localTime = (label, time) => ({ label, type: "datetime-local", value: time ? new Date(time).toLocaleString("sv").slice(0, 16) : "" });

// Each action that the session allows, under its button's words. `body` makes the request from the dialog's values.
function actionsFor(session) {
  const live = ["waiting", "in_progress"].includes(session.status);
  const times = { opens_at: localTime("Opens", session.opens_at), closes_at: localTime("Closes", session.closes_at) };
  return {
    [REPORT]: !live,
    "Give extra time": live && session.time_limit && {
      text: "Give the total, with any extra time so far. A running clock follows within half a minute.",
      fields: { minutes: { label: "Extra minutes in all", type: "number", min: 0, step: "any", required: true, value: Number((session.extra_time / 60).toFixed(2)) }, reason: reason(false) },
      body: ({ minutes, reason }) => ({ extra_time: Math.round(60 * minutes), reason }),
    },
    "Set opening and closing": live && !(session.time_limit && session.started_at) && {
      text: "Leave a time blank for no limit. After closing, no test begins, and an untimed one takes no more answers.",
      fields: { ...times, time_zone: { label: "Time zone", options: Object.fromEntries(ZONES.map((zone) => [zone, zone])) } },
      body(values) {
        const changed = Object.keys(times).filter((name) => values[name] !== times[name].value || values.time_zone !== OWN_ZONE);
        return { time_zone: values.time_zone, ...Object.fromEntries(changed.map((name) => [name, values[name] || null])) };
      },
    },
    "Replace the link": {
      text: "The old link stops working at once. The new one leads to this same test, with any answers so far. If somebody else gave those, cancel the test instead.",
      path: "/token",
    },
    "Cancel the test": {
      text: "Its link stops working, and it counts in no total or comparison. Its answers are kept. This cannot be undone.",
      fields: { reason: reason(true) },
      path: "/cancel",
    },
  };
}

// Gives the function that shows the buttons for a session as it now is.
export function offerActions(section, onDone) {
  const buttons = element("div.controls");
  const outcome = element("div", { id: "outcome", tabIndex: -1 });
  section.querySelector(".figures").before(buttons, outcome);
  let session;

  async function act(action) {
    if (action === REPORT) {
      const asked = ask(`sessions/${session.id}/report?${IN_OWN_ZONE}`, { read: (reply) => reply.blob() });
      return asked.then(openReport, ({ message }) => outcome.replaceChildren(element("div.problem", message)));
    }
    const { text, fields, path = "", body = (values) => values } = actionsFor(session)[action];
    const values = await confirmed({ title: [`${action}: `, shortName(session), session.visit ? own(`, ${session.visit}`) : ""], text, action, fields });
    if (!values) return;
    try {
      const { url } = await send(`sessions/${session.id}${path}`, body(values), path ? "POST" : "PATCH");
      outcome.replaceChildren(...(url ? ["Copy the new link now, since it is shown only once: ", element("span.address", url)] : ["Done."]));
    } catch ({ status, message }) {
      outcome.replaceChildren(element("div.problem", status ? `Not done. ${message}` : `${message} Try again.`));
    }
    await onDone();
    outcome.focus();
  }

  return (latest) => {
    session = latest;
    const allowed = Object.entries(actionsFor(session)).filter(([, action]) => action && !session.cancelled_at).map(([words]) => words);
    // Buttons that stay keep the focus.
    if (allowed.join("") !== buttons.textContent) buttons.replaceChildren(...allowed.map((words) => element("button.quiet", { onclick: () => act(words) }, words)));
  };
}
