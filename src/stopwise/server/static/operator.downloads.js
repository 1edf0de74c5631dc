// Saving the results as files.
import { IN_OWN_ZONE, byId, element } from "./dom.js";

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

const read = async (reply) => ({ blob: await reply.blob(), notes: JSON.parse(reply.headers.get("Stopwise-Notes") ?? "[]") });

export function offerDownloads({ name, ask }) {
  const progress = document.querySelector("#downloads p");
  const say = (textContent, className = "") => Object.assign(progress, { textContent, className });
  for (const button of document.querySelectorAll("#downloads button")) {
    const file = `${name}-${button.value}.${button.dataset.ending}`;
    let busy = false;
    button.onclick = async () => {
      if (busy) return;
      busy = true;
      say(`Preparing ${file}…`);
      try {
        const { blob, notes } = await ask(`export/${button.value}?${IN_OWN_ZONE}&reason=${encodeURIComponent(byId("export-reason").value)}`, { seconds: null, read });
        save(blob, file);
        say([`Downloaded ${file}.`, ...notes].join(" "), notes.length ? "warning" : "");
      } catch (failure) {
        say(`${file} was not downloaded. ${failure.message}`, "problem");
      }
      busy = false;
    };
  }
}
