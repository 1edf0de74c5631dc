// A test's versions, the named keys and the log.
import { byId, element } from "./dom.js";
import { moment, own, table } from "./operator.cells.js";
import { ask, send } from "./operator.connection.js";
import { showFresh } from "./operator.refreshing.js";
import { addView, opener, place } from "./operator.views.js";

const LARGEST_FILES = 15e6;
const LOG_PAGE = 100;
const reason = { label: "Reason (optional)", maxLength: 500 };

const showTable = (view, title, path, draw) => showFresh(view, title, () => ask(path, { signal: view.signal }), draw);

const inBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([file.webkitRelativePath || file.name, reader.result.split(",")[1] ?? ""]);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });

async function upload(path, { files, folder, ...terms }) {
  const chosen = [...files, ...folder];
  if (chosen.reduce((sum, { size }) => sum + size, 0) > LARGEST_FILES) throw new Error("These files take more than 15 MB.");
  return send(path, { files: Object.fromEntries(await Promise.all(chosen.map(inBase64))), ...terms }, "PUT", null);
}

addView("versions", (_, view) => {
  const path = `tests/${encodeURIComponent(place.test)}`;
  const release = (action, fields, request) =>
    button(
      action,
      `New and unused links to ${place.test} will get it at once. Tests under way finish on their own version.`,
      { ...fields, reason, keep_links: { type: "checkbox", label: "Leave unused links on the version that they have" } },
      (values) => request(values).then(({ version, notes }) => `Version ${version} is now current. ${notes.join(" ")}`),
    );
  const row = ({ version, design_id, at, actor, keep_links, reason }, age) => [
    age ? version : `${version} (current)`,
    moment(at),
    own(actor),
    design_id.slice(0, 8),
    keep_links ? "Kept theirs" : "Moved",
    own(reason || null),
    age ? release(`Return to version ${version}`, {}, (terms) => send(`${path}/versions`, { version, ...terms }, "POST", null)) : null,
  ];
  const sources = {
    files: { label: "A design file and the files that it names", type: "file", multiple: true },
    folder: { label: "Or their whole folder", type: "file", webkitdirectory: true },
  };
  const button = showTable(view, `Versions of ${place.test}`, `${path}/versions`, (versions) => [
    release("Publish a new version", sources, (values) => upload(path, values)),
    table(["Version", "Published", "By", "Design", "Unused links", "Reason", "Action"], versions.map(row), "cards"),
  ]);
});

addView("keys", (_, view) => {
  const fields = { name: { label: "Name for the log", required: true, maxLength: 64 }, role: { label: "Role", options: { operator: "Operator", admin: "Admin" } } };
  const make = async (values) => ["Copy the key now, since it is shown only once: ", element("code.address", (await send("keys", values)).key)];
  const row = ({ name, role }) => [
    own(name),
    role,
    button("Withdraw", [own(name), " will stop working at once, and for good."], { reason }, (terms) => send("keys/withdraw", { name, ...terms }).then(() => "Done.")),
  ];
  const button = showTable(view, "Keys", "keys", (keys) => [
    button("Make a key", "An operator handles people and links. An admin can also publish, erase and manage keys.", fields, make),
    table(["Name", "Role", "Action"], keys.map(row), "cards"),
  ]);
});

addView("log", ({ before }, view) => {
  const row = ({ at, actor, action, test, session_id: id, detail, reason }) => [moment(at), own(actor), action, test, id && opener({ kind: "path", id }, id.slice(0, 8)), own(detail), own(reason || null)];
  showTable(view, "Log", `log?limit=${LOG_PAGE}${before ? `&before=${before}` : ""}`, (entries) => [
    table(["When", "Who", "What", "Test", "Session", "Detail", "Reason"], entries.map(row), "cards"),
    entries.length === LOG_PAGE ? opener({ kind: "log", before: entries.at(-1).number }, "Older entries") : "",
  ]);
});

byId("more").append(opener({ kind: "versions" }, "Versions"), element("span.admin", opener({ kind: "keys" }, "Keys")), opener({ kind: "log" }, "Log"));
