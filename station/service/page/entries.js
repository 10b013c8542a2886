// An artefact's card, and the view to drag around. The catalogue's words only ever become text nodes.

import { ask, queue } from "./asking.js";

export const byId = id => document.getElementById(id);
export const copyOf = id => byId(id).content.cloneNode(true);

const portraits = new Map(), fetching = queue(2), viewer = byId("viewer");
const about = name => new URLSearchParams({ object: name });
let viewing;

export function cardOf(entry, { number = "", reason = "" } = {}) {
  const card = copyOf("entry").firstElementChild, part = name => card.querySelector(`.${name}`);
  const facts = [entry.date, entry.origin].filter(Boolean).join(" · ");
  for (const [name, text] of Object.entries({ number, reason, facts, name: entry.name, description: entry.description })) {
    part(name).textContent = text;
  }
  for (const { url, label } of entry.links) {
    const link = { href: url, textContent: label, target: "_blank", rel: "noopener noreferrer" };
    part("links").append(Object.assign(document.createElement("a"), link));
  }
  part("turn").setAttribute("aria-label", `Turn it around: ${entry.name}`);
  part("turn").onclick = () => view(entry);
  // An artefact has both a picture and a view, or neither.
  if (!portraits.has(entry.object)) portraits.set(entry.object, fetching(() => portraitOf(entry.object)));
  portraits.get(entry.object).then(source => {
    card.querySelector("img").src = source;
    part("portrait").hidden = part("turn").hidden = false;
  }, refusal => refusal.isFinal || portraits.delete(entry.object));
  return card;
}

async function portraitOf(name) {
  const address = `api/picture?${about(name)}`;
  await (await ask(address)).blob();
  return address;
}

async function view(entry) {
  const state = byId("viewer-state"), { signal } = (viewing = new AbortController());
  byId("viewer-title").textContent = entry.name;
  byId("turning").replaceChildren();
  state.textContent = "Fetching it from all sides…";
  viewer.showModal();
  try {
    const views = await (await ask(`api/views?${about(entry.object)}`, { signal })).json();
    const parts = copyOf("stage"), [stage, caption] = parts.children;
    stage.setAttribute("aria-label", entry.name);
    byId("turning").append(parts);
    spin({ views, stage, picture: stage.firstElementChild, caption, keys: stage });
    state.textContent = "Drag to turn it, or use the arrow keys.";
    stage.focus();
  } catch (error) {
    if (!signal.aborted) state.textContent = error.message;
  }
}

byId("close").onclick = () => viewer.close();
viewer.onclose = () => viewer.open || viewing.abort();
