const spec = await (await fetch("openapi.json")).json();
// Requests go to wherever this page came from, whatever proxy or tunnel that is.
spec.servers = [{ url: new URL(".", location).href.slice(0, -1) }];

// What Swagger UI leaves out for keyboards and screen readers: the elements, their attribute, and its value.
const MENDS = [
  [".opblock-tag, .modal-ux-header h3", "aria-level", () => 2],
  [".opblock :is(h4, h5), .modal-ux :is(h4, h6)", "aria-level", () => 3],
  [".close-modal", "aria-label", () => "Close"],
  [".modal-btn[aria-label]", "aria-label", (button) => button.textContent],
  [".copy-to-clipboard button", "aria-label", (button) => (button.closest(".curl-command") ? "Copy as curl" : "Copy")],
  [".body-param__text, .opblock-section-request-body input", "aria-label", () => "Request body"],
  ["[data-param-name] :is(input, select)", "aria-label", (field) => field.closest("[data-param-name]").dataset.paramName],
  [".responses-table", "role", () => "table"],
  ["pre.microlight, pre.curl", "tabindex", () => 0],
];

const api = document.getElementById("api");
new MutationObserver(() => {
  for (const [selector, attribute, value] of MENDS) {
    for (const element of api.querySelectorAll(selector)) element.setAttribute(attribute, value(element));
  }
}).observe(api, { childList: true, subtree: true });

SwaggerUIBundle({
  spec,
  domNode: api,
  validatorUrl: null,
  persistAuthorization: false,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: -1,
  syntaxHighlight: { theme: "tomorrow-night" },
});
