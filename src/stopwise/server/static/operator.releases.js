// A test's versions, the named keys and the log.
import { byId, element, filled } from "./dom.js";
import { moment, own, table } from "./operator.cells.js";
import { ask } from "./operator.connection.js";
import { confirmed } from "./operator.dialog.js";
import { keepFresh } from "./operator.refreshing.js";
import { addView, go, opener, place } from "./operator.views.js";

const LARGEST_FILES = 15e6;
const LOG_PAGE = 100;
const REASON = { label: "Reason (optional)", maxLength: 500 };

const send = (path, body, method = "POST") => ask(path, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" }, seconds: null });
const adminButton = (words, onclick) => element("button.link.admin", { onclick }, words);

// Puts a form above a view's table. Gives the function that does something, and then says how it went.
function withForm(section, template, refresh) {
  const outcome = element("p", { role: "status", tabIndex: -1 });
  section.querySelector("header").after(filled(template, {}), outcome);
  return async (action) => {
    Object.assign(outcome, { className: "", textContent: "Working…" });
    try {
      outcome.replaceChildren(...(await action()));
    } catch (failure) {
      Object.assign(outcome, { className: "problem", textContent: failure.message });
    }
    outcome.focus();
    refresh();
  };
}

const inBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.webkitRelativePath || file.name, reader.result.split(",")[1] ?? ""]);
    reader.onerror = () => reject(new Error(`${file.name} has changed or cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });

addView("versions", (_, { section, heading, signal }) => {
  const { test } = place;
  const path = `tests/${encodeURIComponent(test)}`;
  heading.append(`Versions of ${test}`);

  async function release(action, request) {
    const terms = await confirmed({
      title: `${action}?`,
      text: `New links to ${test} will get it at once, and so will unused ones. Tests under way finish on their own version.`,
      action,
      fields: { reason: REASON, keep_links: { type: "checkbox", label: "Leave unused links on the version that they have" } },
    });
    if (!terms) return;
    run(async () => {
      const { version, notes } = await request(terms);
      return [`Version ${version} is now current. `, notes.join(" ")];
    });
  }

  function draw(versions, figures) {
    const row = ({ version, design_id, at, actor, keep_links, reason }) => [
      version === versions.length ? element("strong", `${version} (current)`) : String(version),
      moment(at),
      own(actor),
      design_id.slice(0, 8),
      keep_links ? "Kept theirs" : "Moved",
      own(reason || null),
      design_id === versions[0].design_id ? null : adminButton(`Return to version ${version}`, () => release(`Return to version ${version}`, (terms) => send(`${path}/versions`, { version, ...terms }))),
    ];
    figures.replaceChildren(table(["Version", "Published", "By", "Design", "Unused links", "Reason", "Action"], versions.map(row), "cards"));
  }

  const run = withForm(section, "publishing", keepFresh("versions", signal, () => ask(`${path}/versions`, { signal }), draw));
  const form = section.querySelector("form");
  const { chosen, folder } = form.elements;
  folder.onchange = () => Object.assign(chosen, { webkitdirectory: folder.checked, value: "" });
  chosen.onchange = () => {
    const files = [...chosen.files];
    const designs = files.filter(({ name }) => name.endsWith(".toml")).length;
    const tooLarge = files.reduce((sum, { size }) => sum + size, 0) > LARGEST_FILES;
    chosen.setCustomValidity(designs !== 1 ? "Choose one .toml file, with the files that it names." : tooLarge ? "These files take more than 15 MB." : "");
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    release("Publish this design", async (terms) => {
      const files = Object.fromEntries(await Promise.all([...chosen.files].map(inBase64)));
      return send(path, { design: Object.keys(files).find((name) => name.endsWith(".toml")), files, ...terms }, "PUT");
    });
  };
});

addView("keys", (_, { section, heading, signal }) => {
  heading.append("Keys");

  async function withdraw(name) {
    const terms = await confirmed({ title: "Withdraw this key?", text: ["The key ", own(name), " will stop working at once, and for good."], action: "Withdraw the key", fields: { reason: REASON } });
    if (terms) run(() => send("keys/withdraw", { name, ...terms }).then(() => ["Withdrew ", own(name), "."]));
  }

  function draw(keys, figures) {
    const rows = keys.map(({ name, role }) => [own(name), role, adminButton(["Withdraw ", own(name)], () => withdraw(name))]);
    figures.replaceChildren(rows.length ? table(["Name", "Role", "Action"], rows, "cards") : "There are no named keys.");
  }

  const run = withForm(section, "new-key", keepFresh("keys", signal, () => ask("keys", { signal }), draw));
  const form = section.querySelector("form");
  form.onsubmit = (event) => {
    event.preventDefault();
    run(async () => {
      const { name, key } = await send("keys", Object.fromEntries(new FormData(form)));
      form.reset();
      return [element("span.warning", "Copy the key of ", own(name), " now. It is shown only once: ", element("code.address", key))];
    });
  };
});

addView("log", ({ before }, { section, heading, signal }) => {
  heading.append("Log");
  function draw(entries, figures) {
    const row = ({ at, actor, action, test, session_id: id, detail, reason }) => [
      moment(at),
      own(actor),
      action,
      test,
      id && opener({ kind: "path", id }, id.slice(0, 8)),
      own(detail),
      own(reason || null),
    ];
    const older = entries.length === LOG_PAGE ? opener({ kind: "log", before: entries.at(-1).number }, "Older entries") : "";
    figures.replaceChildren(table(["When", "Who", "What", "Test", "Session", "Detail", "Reason"], entries.map(row), "cards"), older);
  }
  keepFresh("log", signal, () => ask(`log?limit=${LOG_PAGE}${before ? `&before=${before}` : ""}`, { signal }), draw);
});

byId("more").append(opener({ kind: "versions" }, "Versions"), adminButton("Keys", () => go({ view: { kind: "keys" } })), opener({ kind: "log" }, "Log"));
