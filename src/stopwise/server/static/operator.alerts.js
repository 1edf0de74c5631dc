// The banner of every test's alerts, and the deliveries.
import { byId, element, filled } from "./dom.js";
import { moment, shortName, table } from "./operator.cells.js";
import { ask, send } from "./operator.connection.js";
import { showFresh } from "./operator.refreshing.js";
import { addView, opener } from "./operator.views.js";

const MOST_LISTED = 100;
const section = byId("alerts");
let life;

export function watchAlerts(signedIn) {
  life?.abort();
  section.replaceChildren();
  if (!signedIn) return;
  const { signal } = (life = new AbortController());
  section.append(filled("alert-list", {}));
  function row({ id, name, test, session_id, reference, fhir, at }) {
    const who = () => shortName({ reference, id: session_id });
    const question = ["The log will say that you dealt with ", name, " for ", who(), "."];
    const acknowledge = button("Acknowledge", question, {}, () => send(`alerts/${id}/acknowledge`).then(() => ""), "button");
    return [fhir ? element("span", who(), " (FHIR)") : opener({ kind: "path", id: session_id }, who()), name, test, moment(at), acknowledge];
  }
  // Without the deliveries' counts, at each change of which it would be drawn and read out again.
  const load = () => ask("alerts", { signal }).then(({ alerts, deliveries }) => [alerts, deliveries.some(({ failure }) => failure)]);
  const button = showFresh({ section, heading: section.querySelector("h2"), signal }, [], load, ([alerts, failing]) => {
    const count = alerts.length < MOST_LISTED ? alerts.length : `${MOST_LISTED} or more`;
    const kinds = [...Map.groupBy(alerts, ({ name }) => name)].map(([name, some]) => `${name}: ${some.length}`);
    const shown = count ? [element("p", { role: "alert" }, `Not yet acknowledged: ${count} (${kinds.join(", ")})`), table(["Person", "Alert", "Test", "Raised", "Action"], alerts.map(row), "cards")] : [];
    if (failing) shown.unshift(element("p", { role: "alert" }, opener({ kind: "deliveries" }, "Messages are not being delivered.")));
    return shown;
  });
}

addView("deliveries", (_, view) => {
  const discard = (receiver) => button("Discard", `What waits for ${receiver} will never be sent.`, {}, () => send(`deliveries/${receiver}/discard`).then(() => "Done."));
  const row = ({ receiver, waiting, since, failure }) => [receiver, waiting, since && moment(since), failure, failure && discard(receiver)];
  const sendTest = () => send("deliveries/test").then(() => "Queued. Check that it arrives.");
  const button = showFresh(view, "Deliveries", () => ask("alerts", { signal: view.signal }), ({ deliveries }) =>
    deliveries.length
      ? [button("Send a test", "Every receiver will get a trial message.", {}, sendTest, "button.quiet"), table(["Receiver", "Waiting", "Since", "Failure", "Action"], deliveries.map(row), "cards")]
      : ["Nothing is sent, since the server was started without --notify and --webhook."],
  );
});

byId("more").append(opener({ kind: "deliveries" }, "Deliveries"));
