// Downloads. The ZIP is made here, since the service never holds more than the photo it is working on.

import { ask, formOf } from "./asking.js";

// The photo with its tags. Where they cannot go inside it, the photo as it is and a sidecar.
export async function taggedFiles(file, objects) {
  const boxes = JSON.stringify(objects.map(({ name, box }) => ({ name, box })));
  const blob = await (await ask("api/tag", formOf(file, { objects: boxes }))).blob();
  return blob.type === "application/rdf+xml" ? { name: file.name, photo: file, sidecar: blob } : { name: file.name, photo: blob };
}

export function save(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function partsOf(name) {
  const [, stem, ending = ""] = name.replace(/[\x00-\x1f/\\:*?"<>|]/g, "_").match(/^(.*?)(\.[^.]*)?$/s);
  return [stem || "photo", ending];
}

// Phones give many photos one name, and a sidecar belongs to every photo of its stem.
export function zipOf(results) {
  const taken = new Set(), files = [];
  for (const { name, photo, sidecar } of results) {
    const [stem, ending] = partsOf(name);
    let own = stem;
    for (let number = 2; taken.has(own.toLowerCase()); number++) own = `${stem} (${number})`;
    taken.add(own.toLowerCase());
    files.push([own + ending, photo], ...(sidecar ? [[`${own}.xmp`, sidecar]] : []));
  }
  return zipped(files);
}

const CRC = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function checksum(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const little = size => (...values) =>
  values.flatMap(value => Array.from({ length: size }, (_, byte) => (value >>> (8 * byte)) & 255));
const shorts = little(2), longs = little(4);

// Without compression, which photos have already, and with names in UTF-8.
async function zipped(files) {
  const now = new Date(), parts = [], directory = [];
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path), crc = checksum(new Uint8Array(await blob.arrayBuffer()));
    const common = [...shorts(20, 0x800, 0, time, date), ...longs(crc, blob.size, blob.size), ...shorts(name.length, 0)];
    const header = Uint8Array.from([...longs(0x04034b50), ...common, ...name]);
    directory.push(...longs(0x02014b50), ...shorts(20), ...common, ...shorts(0, 0, 0), ...longs(0, offset), ...name);
    parts.push(header, blob);
    offset += header.length + blob.size;
  }
  if (offset >= 2 ** 32) throw new Error("These photos are too large for one download. Please take them one by one.");
  const end = [...longs(0x06054b50), ...shorts(0, 0, files.length, files.length), ...longs(directory.length, offset), 0, 0];
  return new Blob([...parts, Uint8Array.from([...directory, ...end])], { type: "application/zip" });
}
