// The one dialog in which the page says what an action will do, and asks.
import { element } from "./dom.js";

function control(name, { label, options, ...properties }) {
  const choices = Object.entries(options ?? {}).map(([value, words]) => new Option(words, value));
  const input = Object.assign(element(options ? "select" : "input", { name, id: `asked-${name}`, dir: "auto" }, choices), properties);
  const caption = element("label", { htmlFor: input.id }, label);
  return input.type === "checkbox" ? element("div", input, " ", caption) : element("div.stacked", caption, input);
}

// Gives the fields' values by name, or null if the operator goes back. A field has a `label`, and either the
// properties of an <input> or the `options` of a <select>.
export function confirmed({ title, text, action, fields = {} }) {
  const controls = Object.entries(fields).map(([name, field]) => control(name, field));
  // Without fields, a stray Enter must not confirm.
  const back = element("button.quiet", { type: "button", autofocus: !controls.length, onclick: () => dialog.close() }, "Go back");
  const buttons = element("div.controls", element("button", action), back);
  const form = element("form", { autocomplete: "off" }, element("h2", { id: "asked" }, title), element("p", text), controls, buttons);
  const dialog = element("dialog", form);
  dialog.setAttribute("aria-labelledby", "asked");
  let values = null;
  form.onsubmit = (event) => {
    event.preventDefault();
    const inputs = [...form.querySelectorAll("[name]")];
    values = Object.fromEntries(inputs.map((input) => [input.name, input.type === "checkbox" ? input.checked : (input.files ?? input.value)]));
    dialog.close();
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(values);
    };
  });
}
