// Making links. The server keeps only hashes of their tokens, so this page holds the only copy until it is saved.
import { byId, element } from "./dom.js";
import { counted, own, table } from "./operator.cells.js";
import { ask } from "./operator.connection.js";
import { save } from "./operator.downloads.js";

const MOST_SHOWN = 100;
const HEADINGS = new Map([["reference", "Reference"], ["visit", "Visit"]]);
const LOSS = "The new links have not been downloaded, and cannot be shown again. Lose them?";
const UNSURE = "If it made the links, nobody can use them, and they count as not begun. Make them again.";

export function offerLinks({ name, address, signal }, onMade) {
  const [form, count, file, language, question] = ["make", "count", "file", "language", "question"].map(byId);
  let making = false;
  let unsaved = false;
  const mayBeDropped = () => !(making || unsaved) || confirm(LOSS);

  form.onchange = () => {
    const fromFile = form.elements.source.value === "file";
    byId("by-count").hidden = count.disabled = fromFile;
    byId("by-file").hidden = file.disabled = !fromFile;
    byId("by-visit").hidden = !fromFile;
    question.replaceChildren();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    make([]);
  };

  async function make(ignored) {
    if (making || !mayBeDropped()) return;
    making = true;
    question.replaceChildren();
    byId("make-links").textContent = "Making links…";
    try {
      show(await send(ignored));
      onMade();
    } catch (failure) {
      explain(failure);
    }
    making = false;
    form.elements["make-links"].textContent = "Make links";
  }

  async function send(ignored) {
    const people = file.disabled ? null : file.files[0];
    const query = new URLSearchParams(people ? { filename: people.name } : { count: count.valueAsNumber });
    for (const column of ignored) query.append("ignore", column);
    if (language.selectedIndex > 0) query.set("language", language.value);
    if (people && byId("visit").value.trim()) query.set("visit", byId("visit").value);
    // A browser refuses to read a file that was edited after it was chosen.
    const body = await people?.arrayBuffer().catch(() => {
      file.value = "";
      throw new Error(`${people.name} has changed or cannot be read. Choose it again.`);
    });
    return ask(`${address}/links?${query}`, { method: "POST", body, signal, seconds: null });
  }

  function explain({ message, status, reply }) {
    const columns = reply?.suggested?.ignore;
    if (!columns) return question.append(status === 0 ? `${message} ${UNSURE}` : message);
    // The last line tells a program which parameter to pass, which here is the button's job.
    question.append(message.replace(/\n *Pass ignore=.*$/, "\nIgnore a column only if nobody's test depends on it."));
    const accept = element("button.quiet", { type: "button", onclick: () => make(columns) }, "Ignore ", own(columns.join(", ")), " and make the links");
    question.append(element("div.controls", accept));
  }

  function show({ links, csv, notes }) {
    unsaved = true;
    form.elements.file.value = ""; // Or a second click would give the same people second links.
    const fileName = `${name}-links.csv`;
    const heading = element("h3", { tabIndex: -1 }, counted(links.length, "new link"));
    const warning = element("p.warning", "These links are shown only once. Download them before you leave this page.");
    function download() {
      save(new Blob([csv], { type: "text/csv" }), fileName);
      unsaved = false;
      Object.assign(warning, { className: "", textContent: `Downloaded ${fileName}. Whoever has a link can take that person's test.` });
    }
    byId("made").replaceChildren(
      heading,
      warning,
      ...notes.map((note) => element("p", `Note: ${note}`)),
      element("div.controls", element("button", { onclick: download }, "Download the links")),
      listed(links.slice(0, MOST_SHOWN)),
      links.length > MOST_SHOWN ? element("p", `These are the first ${MOST_SHOWN}. The file has them all.`) : "",
    );
    byId("links").classList.add("made");
    heading.focus();
  }

  function describe({ languages }) {
    if (String(languages) === String([...language.options].map((option) => option.value))) return;
    language.replaceChildren(...languages.map((tag) => new Option(tag, tag)));
    byId("languages").hidden = languages.length < 2;
  }

  return { describe, mayBeDropped, unsaved: () => making || unsaved };
}

function listed(links) {
  const filled = (column) => links.some((link) => link[column] !== null);
  const columns = Object.keys(links[0]).filter((column) => !["id", "url"].includes(column) && filled(column));
  const row = (link) => [...columns.map((column) => own(link[column] ?? "–")), element("span.address", link.url)];
  return table([...columns.map((column) => HEADINGS.get(column) ?? column), "Link"], links.map(row), "cards");
}
