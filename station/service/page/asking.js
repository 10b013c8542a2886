// Requests to the service. Addresses are relative, so the page works under any path.

const PATIENCE_S = 600, LONGEST_WAIT_S = 30, MOST_DROPS = 3;

export class Refused extends Error {
  constructor(message, isFinal) {
    super(message);
    this.isFinal = isFinal;
  }
}

// Waits as long as a busy service asks, and tries again after a dropped connection.
export async function ask(address, { onWait = () => {}, ...options } = {}) {
  const deadline = Date.now() + 1000 * PATIENCE_S;
  for (let drops = 0; ; ) {
    const response = await fetch(address, options).catch(() => null);
    options.signal?.throwIfAborted();
    if (response?.ok) return response;
    const isBusy = [429, 503].includes(response?.status), isDropped = !response || response.status === 408;
    const wait = Number(response?.headers.get("Retry-After")) || 2;
    if (!(isBusy && wait <= LONGEST_WAIT_S && Date.now() < deadline) && !(isDropped && ++drops < MOST_DROPS)) {
      throw new Refused(await causeOf(response), !isBusy && !isDropped && response.status < 500);
    }
    onWait();
    // Unevenly, or all who were turned away together would come back together.
    await new Promise(done => setTimeout(done, 1000 * wait * (1 + Math.random() / 2)));
  }
}

async function causeOf(response) {
  if (!response) return "The museum cannot be reached. Please check your connection.";
  const { file, error } = await response.json().catch(() => ({}));
  // A proxy's own refusal is no JSON.
  const text = error ?? (response.status === 413 ? "the photo is too large" : "something went wrong; try again later");
  const cause = text.startsWith(`${file}: `) ? text.slice(file.length + 2) : text;
  return `${cause[0].toUpperCase()}${cause.slice(1)}.`;
}

export function formOf(file, fields = {}) {
  const form = new FormData();
  form.append("photo", file);
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return { method: "POST", body: form };
}

// A function that runs the work it is given in order, at most `width` at once.
export function queue(width) {
  const waiting = [];
  let running = 0;
  return async work => {
    if (running < width) running++;
    else await new Promise(go => waiting.push(go));
    try {
      return await work();
    } finally {
      if (waiting.length) waiting.shift()();
      else running--;
    }
  };
}
