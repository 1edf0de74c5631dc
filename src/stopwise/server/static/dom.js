// Such as element("p.soft", "Words"), or element("a", { href }, "Words").
// Strings become text nodes, so no one's wording is ever read as markup.
export function element(tagAndClasses, ...content) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (content[0]?.constructor === Object) Object.assign(node, content.shift());
  node.append(...content);
  return node;
}

export const byId = (id) => document.getElementById(id);
