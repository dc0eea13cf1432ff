// What both pages need: building elements, calling the server, and naming keys.

export const byId = (id) => document.getElementById(id);

/** Build an element. Strings become text nodes, so nobody's words are ever read as markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return made;
}

export const button = (label, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, label);

/** The server answered, and said no. Any other failure means that it was not reached. */
export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const REFUSALS = [400, 403, 404, 410, 413, 422];

export async function request(path, body, { method, patience = 10_000 } = {}) {
  const response = await fetch(path, {
    method: method ?? (body ? "POST" : "GET"),
    headers: body ? { "content-type": "application/json" } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  });
  if (REFUSALS.includes(response.status)) throw new Refused(response.status, await response.text());
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response;
}

export const call = async (...parts) => (await request(...parts)).json();

// crypto.randomUUID is missing on plain-HTTP pages, such as a tablet on a ward's own network.
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("");

/** A key for each name. Options that are digits keep their own digit. */
export function keysFor(names) {
  if (names.every((name) => /^\d$/.test(name))) return names;
  return names.map((_, index) => "1234567890qwetyiopasdfgjklvbnm"[index] ?? "");
}

/** The key meant by an event. The number row counts as digits on every keyboard layout. */
export function keyOf(event) {
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return null;
  const digit = /^Digit(\d)$/.exec(event.code);
  return digit && !event.shiftKey && event.key !== "-" ? digit[1] : event.key.toLowerCase();
}

export const keyCap = (key) => (key ? element("kbd", {}, key.toUpperCase()) : null);
