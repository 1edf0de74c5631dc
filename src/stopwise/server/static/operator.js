// Signing in and out, and choosing a test.
import { byId, filled } from "./dom.js";
import { watchAlerts } from "./operator.alerts.js";
import { showComparison } from "./operator.comparison.js";
import { announce, ask, useKey } from "./operator.connection.js";
import { offerDownloads } from "./operator.downloads.js";
import { offerLinks } from "./operator.links.js";
import { showList } from "./operator.list.js";
import "./operator.path.js";
import "./operator.person.js";
import "./operator.releases.js";
import { showTotals } from "./operator.totals.js";
import { go, place, startAt } from "./operator.views.js";

const [key, tests, dashboard] = ["key", "test", "dashboard"].map(byId);
let shown = null;

// Each test gets a fresh dashboard, and its requests end with it, so nothing of one shows under another's name.
function open(name) {
  dashboard.replaceChildren(filled("one-test", { name }));
  const life = new AbortController();
  const { signal } = life;
  const test = { name, signal, ask: (path, options) => ask(`tests/${encodeURIComponent(name)}/${path}`, { signal, ...options }) };
  const list = showList(test);
  const links = offerLinks(test, () => {
    refreshTotals();
    list.refresh();
  });
  const refreshTotals = showTotals(test, (totals) => {
    list.describe(totals);
    links.describe(totals);
  });
  offerDownloads(test);
  showComparison(test);
  shown = { name, life, links, list };
}

function show({ test, list }) {
  tests.value = test;
  if (test !== shown?.name) {
    shown?.life.abort();
    shown = null;
    dashboard.replaceChildren();
    if (test) open(test);
  } else shown?.list.turnTo(list);
}

const mayShow = ({ test }) => test === shown.name || shown.links.mayBeDropped();

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  useKey(key.value.trim());
  try {
    const names = await ask("tests");
    document.body.dataset.role = (await ask("key")).role;
    key.value = "";
    tests.replaceChildren(...names.map((name) => new Option(name)));
    watchAlerts(true);
    startAt(names[0], { show, mayShow });
    if (!place.view) tests.focus();
  } catch (failure) {
    useKey(null);
    announce(failure.status === 401 ? "That is not the operator's key." : failure.message);
    key.select();
  }
};

byId("sign-out").onclick = async () => {
  if (!(await shown.links.mayBeDropped())) return;
  startAt(null);
  watchAlerts(false);
  useKey(null);
  announce("");
  tests.replaceChildren();
  key.focus();
};

tests.onchange = async () => {
  await go({ test: tests.value, list: null });
  tests.value = shown.name;
};

addEventListener("beforeunload", (event) => {
  if (shown?.links.unsaved()) event.preventDefault();
});
