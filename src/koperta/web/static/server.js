// Asks the server. Nothing here is ever tried again by itself.

export const KEY = "koperta key";
const TIMEOUT_MS = 30_000;

/** Resolves to the answer's fields and its `status`, which is 0 if no answer came. */
export async function post(path, body) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Koperta-Key": localStorage.getItem(KEY) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return { ...(await response.json()), status: response.status };
  } catch {
    const text = "No answer came. It will not be sent later, and the page will show if it arrived.";
    return { status: 0, text };
  }
}

export const find = (selector) => document.querySelector(selector);

export function say(text, tone = "bad") {
  Object.assign(find("#outcome"), { textContent: text ?? "", className: tone });
}
