import { byId, element, table } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const named = (schema) => schema?.$ref?.split("/").pop() ?? schema?.anyOf?.map(named).join(" or ") ?? schema?.type ?? "";
const bodyOf = (message) => named(message?.content?.["application/json"]?.schema);

for (const [path, operations] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(operations)) {
    const query = (operation.parameters ?? []).filter((each) => each.in === "query").map((each) => each.name);
    const facts = { Who: operation.tags[0], Query: query.join(", "), Body: bodyOf(operation.requestBody), Reply: bodyOf(Object.values(operation.responses)[0]) };
    const line = Object.entries(facts).filter(([, fact]) => fact).map((entry) => entry.join(": ")).join(". ");
    byId("api").append(element("h2", {}, element("code", {}, `${method.toUpperCase()} ${path}`)), element("p", {}, operation.description, element("br"), element("span", { className: "soft" }, line)));
  }
}
for (const [name, schema] of Object.entries(api.components.schemas).filter(([name]) => !name.includes("Validation"))) {
  const rows = Object.entries(schema.properties).map(([field, about]) => [field, named(about), about.description ?? ""]);
  byId("api").append(element("h2", {}, name), table(["Field", "Type", "Meaning"], rows));
}
