// The visitor's batch: each photo is sent, shown with its artefacts, and offered back with its tags.

import { Refused, ask, formOf, queue } from "./asking.js";
import { byId, cardOf, copyOf } from "./entries.js";
import { partsOf, save, taggedFiles, zipOf } from "./saving.js";

const photos = [], sending = queue(2), updating = queue(1);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
let limits = { photo_bytes: Infinity, batch_photos: 100 }, suggestedFor = "";

function add(files) {
  const room = limits.batch_photos - photos.filter(photo => photo.state !== "failed").length;
  byId("notice").textContent = files.length <= room ? "" :
    `We take ${limits.batch_photos} photos at a time. Reload this page for the other ${files.length - room}.`;
  const added = files.slice(0, Math.max(room, 0)).map(file => {
    const card = copyOf("photo").firstElementChild, photo = { file, card, part: name => card.querySelector(name) };
    photo.part(".file").textContent = file.name;
    photo.part(".again").onclick = () => { card.focus(); look(photo); };
    photo.part(".save").setAttribute("aria-label", `Download with tags: ${file.name}`);
    photo.part(".save").onclick = event => working(event.target, photo.part(".saved"), () => saveOne(photo));
    byId("photos").append(card);
    return photo;
  });
  if (!added.length) return;
  photos.push(...added);
  byId("visit").hidden = false;
  (photos.length > added.length ? added[0].card : byId("visit")).scrollIntoView();
  added.forEach(look);
}

async function look(photo) {
  const tell = (state, text) => {
    photo.state = state;
    photo.card.classList.toggle("failed", state === "failed");
    photo.part(".state").textContent = text;
    summarise();
  };
  photo.part(".again").hidden = true;
  tell("waiting", "Waiting for its turn…");
  try {
    if (photo.file.size > limits.photo_bytes) {
      throw new Refused(`This file is over ${limits.photo_bytes / 1e6} MB. Please choose a smaller copy.`, true);
    }
    const answer = await sending(async () => {
      tell("waiting", "Looking…");
      const onWait = () => tell("waiting", "Many visitors are here just now. We will keep trying…");
      return (await ask("api/recognize?preview=true", { ...formOf(photo.file), onWait })).json();
    });
    show(photo, answer);
    tell("done", answer.objects.length ? "" : "We found nothing from the collection here. A closer photo often helps.");
    updating(suggest).catch(() => {});
  } catch (error) {
    photo.part(".again").hidden = Boolean(error.isFinal);
    tell("failed", error.message);
  }
}

function show(photo, { objects, width, height, preview }) {
  const drawing = photo.part("svg"), names = [...new Set(objects.map(each => each.name))];
  const entries = names.map(name => objects.find(each => each.name === name).entry);
  const cards = entries.map((entry, index) => cardOf(entry, { number: index + 1 }));
  const alt = `Your photo${entries.length ? `, showing ${entries.map(entry => entry.name).join(", ")}` : ""}`;
  Object.assign(photo.part("img"), { src: preview, alt });
  // Outlines count from the middle of the first pixel.
  drawing.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  for (const { name, outline } of objects) {
    const path = document.createElementNS(drawing.namespaceURI, "path"), card = cards[names.indexOf(name)];
    path.setAttribute("d", outline.map(points => `M${points.join("L")}Z`).join(""));
    path.onclick = () => card.scrollIntoView({ block: "nearest" });
    for (const [type, isLit] of Object.entries({ pointerenter: true, pointerleave: false, focusin: true, focusout: false })) {
      for (const each of [card, path]) each.addEventListener(type, () => path.classList.toggle("lit", isLit));
    }
    const [x, y] = outline.flat().reduce((top, point) => (point[1] < top[1] ? point : top));
    const badge = card.querySelector(".number").cloneNode(true);
    const within = share => `clamp(1rem, ${100 * share}%, 100% - 1rem)`;
    Object.assign(badge.style, { left: within(x / width), top: within(y / height) });
    badge.setAttribute("aria-hidden", true);
    drawing.append(path);
    drawing.after(badge);
  }
  photo.part(".entries").append(...cards);
  photo.part("figure").hidden = false;
  photo.part(".save").hidden = !objects.length;
  photo.objects = objects;
}

const seen = () => [...new Set(photos.flatMap(photo => photo.objects ?? []).map(each => each.name))].sort();

function summarise() {
  const [waiting, done, failed] = ["waiting", "done", "failed"].map(state => photos.filter(each => each.state === state).length);
  byId("summary").textContent = waiting ? `Looking at your photos: ${done + failed} of ${photos.length} done` :
    `${count(seen().length, "object")} in ${count(done, "photo")}${failed ? `; ${failed} failed` : ""}`;
  Object.assign(byId("progress"), { hidden: !waiting, max: photos.length, value: done + failed });
  byId("save-all").hidden = Boolean(waiting) || !seen().length;
}

async function suggest() {
  const query = String(new URLSearchParams(seen().map(name => ["seen", name])));
  if (query === suggestedFor) return;
  const { related } = await (await ask(`api/related?${query}`)).json();
  byId("related").replaceChildren(...related.map(({ entry, reason }) => cardOf(entry, { reason })));
  byId("missed").hidden = !related.length;
  suggestedFor = query;
}

// The button is not disabled, which would take the keyboard's focus from it.
async function working(button, line, work) {
  if (button.getAttribute("aria-disabled") === "true") return;
  button.setAttribute("aria-disabled", true);
  line.textContent = "Writing the tags…";
  line.textContent = await work().catch(error => error.message);
  button.removeAttribute("aria-disabled");
}

async function saveOne({ file, objects }) {
  const { photo, sidecar } = await sending(() => taggedFiles(file, objects)), name = `${partsOf(file.name)[0]}.xmp`;
  save(sidecar ? name : file.name, sidecar ?? photo);
  return sidecar ? `The tags cannot go safely inside this file, so they are in ${name}. Keep it beside the photo.` : "Downloaded.";
}

async function saveAll() {
  let failed = 0;
  const results = await Promise.all(photos.filter(photo => photo.objects).map(({ file, objects }) => {
    const untagged = { name: file.name, photo: file };
    return objects.length ? sending(() => taggedFiles(file, objects)).catch(() => (failed++, untagged)) : untagged;
  }));
  save("my-visit.zip", await zipOf(results));
  const beside = results.filter(each => each.sidecar).length;
  return [
    `Downloaded ${count(results.length, "photo")} in my-visit.zip.`,
    beside ? `For ${beside} of them the tags cannot go safely inside, and are in an .xmp file beside the photo.` : "",
    failed ? `We could not tag ${failed} of them just now; please try again.` : "",
  ].join(" ");
}

byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};
byId("save-all").onclick = event => working(event.target, byId("saved"), saveAll);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, event => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") add([...event.dataTransfer.files]);
  });
}

ask("health").then(response => response.json()).then(health => {
  limits = health.limits;
  byId("limits").textContent = `Up to ${limits.batch_photos} photos, each up to ${limits.photo_bytes / 1e6} MB ` +
    `and ${limits.photo_pixels / 1e6} megapixels.`;
  if (health.status !== "ok") byId("notice").textContent = "The collection is not ready yet. Please come back later.";
}, error => { byId("notice").textContent = error.message; });
