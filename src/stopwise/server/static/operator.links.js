// Making links. The server keeps only hashes of their tokens, so this page holds the only copy until it is saved.
import { byId, element, filled } from "./dom.js";
import { ZONES } from "./operator.actions.js";
import { counted, own, table } from "./operator.cells.js";
import { confirmed } from "./operator.dialog.js";
import { save } from "./operator.downloads.js";

const MOST_SHOWN = 100;
const HEADINGS = new Map([["reference", "Reference"], ["visit", "Visit"]]);
const LOSS = { title: "Lose the new links?", text: "They have not been downloaded, and cannot be shown again.", action: "Lose them" };
// What the page asks when the server refuses links for want of one of these settings.
const QUESTIONS = {
  live_links: {
    title: "Make links again?",
    text: "A test under way keeps its answers under the link that replaces its own.",
    action: "Make the links",
    fields: { live_links: { label: "Their old links", options: { replace: "End them, and replace them", add: "Keep them, for a second test" } } },
  },
  somebody_else: {
    title: "Is this somebody else?",
    text: "Somebody else has no earlier results. People cannot be merged later.",
    action: "Each is somebody else",
  },
};

export function offerLinks({ name, ask }, onMade) {
  const [form, question, made] = ["make", "question", "made"].map(byId);
  const { source, count, file, visit, language, submitter } = form.elements;
  const fileName = `${name}-links.csv`;
  let making = false;
  let unsaved = false;
  const mayBeDropped = () => !(making || unsaved) || confirmed(LOSS);

  form.elements.time_zone.append(...ZONES.map((zone) => new Option(zone)));
  form.onchange = () => {
    count.disabled = source.value === "file";
    file.disabled = !count.disabled;
    question.replaceChildren();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    make([]);
  };

  async function make(ignored) {
    if (making || !(await mayBeDropped())) return;
    making = true;
    question.replaceChildren();
    submitter.textContent = "Making links…";
    try {
      show(await send(ignored));
      onMade();
    } catch (failure) {
      explain(failure);
    }
    making = false;
    submitter.textContent = "Make links";
  }

  async function send(ignored) {
    const people = file.disabled ? null : file.files[0];
    const query = new URLSearchParams(people ? { filename: people.name } : { count: count.valueAsNumber });
    for (const column of ignored) query.append("ignore", column);
    if (language.selectedIndex > 0) query.set("language", language.value);
    if (people && visit.value.trim()) query.set("visit", visit.value);
    for (const { id, value } of form.querySelectorAll("#opens_at, #closes_at, #time_zone")) if (value) query.set(id, value);
    // A browser refuses to read a file that was edited after it was chosen.
    const body = await people?.arrayBuffer().catch(() => {
      file.value = "";
      throw new Error(`${people.name} has changed or cannot be read. Choose it again.`);
    });
    const post = () => ask(`links?${query}`, { method: "POST", body, seconds: null }).catch(settle);
    async function settle(failure) {
      const [setting] = Object.keys(failure.reply?.suggested ?? {});
      const question = QUESTIONS[setting];
      if (!question) throw failure;
      failure.message = failure.message.replace(/\n *Pass .*/s, ""); // The rest is for programs.
      const chosen = await confirmed({ ...question, text: `${failure.message}\n${question.text}` });
      if (!chosen) throw failure;
      query.set(setting, chosen[setting] ?? true);
      return post();
    }
    return post();
  }

  function explain({ message, status, reply }) {
    const columns = reply?.suggested?.ignore;
    if (!columns) return question.append(message, status === 0 ? filled("unsure") : "");
    // The last line tells a program which parameter to pass, which here is the button's job.
    question.append(message.replace(/\n *Pass ignore=.*$/, ""), filled("ignoring", { columns: columns.join(", ") }));
    question.querySelector("button").onclick = () => make(columns);
  }

  function show({ links, csv, notes }) {
    unsaved = true;
    file.value = ""; // Or a second click would give the same people second links.
    const slots = {
      fileName,
      count: counted(links.length, "new link"),
      notes: notes.map((note) => element("p", `Note: ${note}`)),
      table: listed(links.slice(0, MOST_SHOWN)),
      shown: links.length > MOST_SHOWN && MOST_SHOWN,
    };
    made.replaceChildren(filled("new-links", slots));
    const [heading, warning, downloaded] = made.children;
    made.querySelector("button").onclick = () => {
      save(new Blob([csv], { type: "text/csv" }), fileName);
      unsaved = false;
      warning.remove();
      downloaded.hidden = false;
    };
    heading.focus();
  }

  function describe({ languages }) {
    if (String(languages) === String([...language.options].map((option) => option.value))) return;
    language.replaceChildren(...languages.map((tag) => new Option(tag)));
  }

  return { describe, mayBeDropped, unsaved: () => making || unsaved };
}

function listed(links) {
  const columns = Object.keys(links[0]).filter((column) => !["id", "url"].includes(column) && links.some((link) => link[column] !== null));
  const row = (link) => [...columns.map((column) => own(link[column])), element("span.address", link.url)];
  return table([...columns.map((column) => HEADINGS.get(column) ?? column), "Link"], links.map(row), "cards");
}
