// Such as element("p.soft", "Words"), or element("a", { href }, "Words"). A list stands for its members.
// Strings become text nodes, so no one's wording is ever read as markup.
export function element(tagAndClasses, ...content) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (content[0]?.constructor === Object) Object.assign(node, content.shift());
  node.append(...content.flat());
  return node;
}

export const byId = (id) => document.getElementById(id);

// A copy of a <template>. Each element with a `data-slot` gets the content of that name.
// Without any, it is left out, and so is an `optional` element around it.
export function filled(id, slots) {
  const copy = byId(id).content.cloneNode(true);
  for (const node of copy.querySelectorAll("[data-slot]")) {
    const content = slots[node.dataset.slot];
    if (content) node.append(...[content].flat());
    else (node.closest(".optional") ?? node).remove();
  }
  return copy;
}

export const IN_OWN_ZONE = new URLSearchParams({ time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone });

// In a new tab or, if the browser will not open one, as a file. The address lasts as long as this page does.
export function openReport(blob) {
  const href = URL.createObjectURL(blob);
  if (!open(href)) element("a", { href, download: "report.html" }).click();
}
