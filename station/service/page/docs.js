// Draws the OpenAPI description, with a form to try each operation.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity));
  return element;
}

function typeOf(schema = {}) {
  const name = schema.$ref?.split("/").pop();
  if (name) return [make("a", { href: `#${name}` }, name)];
  if (schema.anyOf) return schema.anyOf.map((each, index) => [index ? " or " : "", typeOf(each)]);
  if (schema.prefixItems) return [`${schema.prefixItems.length} × `, typeOf(schema.prefixItems[0])];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  return [schema.enum?.map(each => JSON.stringify(each)).join(", ") ?? (schema.format === "binary" ? "file" : schema.type ?? "")];
}

const prose = text => text.split("`").map((part, index) => (index % 2 ? make("code", {}, part) : part));
const terms = rows => make("dl", {}, rows.map(([term, ...meaning]) => [make("dt", {}, term), make("dd", {}, meaning)]));
const fieldsOf = ({ properties = {}, required = [] } = {}) =>
  Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name), description: schema.description }));
const rowOf = ({ name, schema, required, description }) =>
  [name, typeOf(schema), required ? "" : ", optional", description ? prose(`. ${description}`) : ""];

async function tried(method, path, fields, form) {
  const query = new URLSearchParams(), body = new FormData(), given = new FormData(form);
  for (const { name, schema, in: place } of fields) {
    const value = given.get(name);
    for (const each of !value ? [] : schema.items ? value.split(",") : [value]) (place ? query : body).append(name, each);
  }
  const response = await fetch(`.${path}?${query}`, { method, ...(method === "POST" && { body }) }), blob = await response.blob();
  const shortened = (_, value) => (typeof value === "string" && value.length > 400 ? `${value.slice(0, 60)}…` : value);
  const text = blob.type.includes("json") ? JSON.stringify(JSON.parse(await blob.text()), shortened, 1) : `${blob.type}, ${blob.size} bytes`;
  return `${response.status}\n${text}`;
}

function operationOf(path, method, { summary, description = "", parameters = [], requestBody, responses }) {
  const fields = [...fieldsOf(requestBody?.content["multipart/form-data"].schema), ...parameters];
  const output = make("pre", { role: "status" });
  const inputs = fields.map(({ name, schema, required }) =>
    make("label", {}, name, schema.items ? " (with commas)" : "", make("input", { name, required, type: schema.format === "binary" ? "file" : "text" })));
  const form = make("form", {}, inputs, make("button", {}, "Send"), output);
  form.onsubmit = async event => {
    event.preventDefault();
    output.textContent = "Waiting…";
    output.textContent = await tried(method, path, fields, form).catch(String);
  };
  const answers = Object.entries(responses).map(([status, { description, content = {} }]) =>
    [status, description, " ", Object.entries(content).map(([kind, { schema }]) => [schema ? typeOf(schema) : kind, " "])]);
  return make("article", {}, make("h3", {}, `${method} ${path}`), make("p", {}, prose(`${summary}. ${description}`)),
    terms([...fields.map(rowOf), ...answers]), make("details", {}, make("summary", {}, "Try it"), form));
}

const { info, paths, components } = await (await fetch("openapi.json")).json();
document.querySelector("main").append(
  make("p", {}, info.description),
  make("h2", {}, "Operations"),
  ...Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => operationOf(path, method.toUpperCase(), operation))),
  make("h2", {}, "Schemas"),
  ...Object.entries(components.schemas).map(([id, schema]) =>
    make("article", { id }, make("h3", {}, id), make("p", {}, prose(schema.description ?? "")), terms(fieldsOf(schema).map(rowOf)))),
);
