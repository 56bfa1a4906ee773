// Keeps the page's live regions up to date, and knows whether the server can be reached.

import { find } from "./server.js";

const SILENCE_MS = 8000; // The server says something every few seconds.
const RETRY_MS = 1000;
export const QUIET_MS = 400; // What has just appeared or moved takes no tap for this long.

/** `clock` is the server's time as last heard. A "change" event tells of any news. */
export const live = Object.assign(new EventTarget(), { isOnline: false, clock: 0 });

const main = find("main");
const held = {};
const movedAt = new WeakMap();
let connection, timer;
let isTouched = false;

async function connect() {
  disconnect();
  const own = (connection = new AbortController());
  const expect = () => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE_MS);
  };
  try {
    expect();
    const response = await fetch(main.dataset.live, { signal: own.signal });
    // The device was revoked, or the server was restarted and no longer knows this page.
    if ([401, 404, 410].includes(response.status)) return location.reload();
    for await (const event of eventsOf(response)) {
      if (event.is_revoked) return location.reload();
      expect();
      live.clock = event.clock;
      setOnline(true);
      show(event.regions);
    }
  } catch {
    // It is told below, as when the stream ends.
  }
  if (own === connection) lose();
}

/** EventSource would do this, but it hides the status of a refusal. */
async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const events = (text + piece.value).split("\n\n");
    text = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data: ".length));
  }
}

function disconnect() {
  clearTimeout(timer);
  connection?.abort();
  connection = null;
}

function lose() {
  disconnect();
  setOnline(false, "Offline. Your words are kept.");
  timer = setTimeout(connect, RETRY_MS);
}

function setOnline(isOnline, text = "") {
  if (find("#connection").textContent !== text) find("#connection").textContent = text;
  live.isOnline = isOnline;
  document.body.dataset.online = isOnline;
  live.dispatchEvent(new Event("change"));
}

/** Put new HTML into its regions. One whose rows can move waits until the finger is lifted. */
export function show(regions = {}) {
  Object.assign(held, regions);
  for (const [id, html] of Object.entries(held)) {
    const region = document.getElementById(id);
    if (isTouched && "moves" in region.dataset) continue;
    delete held[id];
    const targets = () => [...region.querySelectorAll("a, button")];
    const places = new Map(targets().map((target) => [target, placeOf(target)]));
    const wasAtEnd = main.scrollTop + main.clientHeight > main.scrollHeight - 40;
    const fresh = document.createElement("template");
    fresh.innerHTML = html;
    morph(region, fresh.content);
    if (wasAtEnd && "followsEnd" in region.dataset) main.scrollTop = main.scrollHeight;
    for (const target of targets()) {
      if (places.get(target) !== placeOf(target)) movedAt.set(target, performance.now());
    }
  }
  const waiting = parseInt(find("#count").textContent);
  document.title = (waiting ? `(${waiting}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  live.dispatchEvent(new Event("change"));
}

const placeOf = (target) => `${Math.round(target.getBoundingClientRect().top)} ${target.href}`;

/** Make `old` like `fresh`, and keep the nodes that stay, so that focus and selection do too. */
function morph(old, fresh) {
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((node) => {
    const index = spare.findIndex((other) => keyOf(other) === keyOf(node));
    if (index < 0) return node;
    const [kept] = spare.splice(index, 1);
    if (kept.isEqualNode(node)) return kept;
    if (kept.nodeType !== Node.ELEMENT_NODE) return node;
    for (const { name } of [...kept.attributes]) {
      if (!node.hasAttribute(name) && name !== "open") kept.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) kept.setAttribute(name, value);
    morph(kept, node);
    return kept;
  });
  const stays = new Set(wanted);
  for (const node of [...old.childNodes]) if (!stays.has(node)) node.remove();
  wanted.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function refuseTapOnWhatMoved(event) {
  if (event.timeStamp < movedAt.get(event.target.closest("a, button")) + QUIET_MS) {
    event.preventDefault();
    event.stopPropagation();
  }
}

/** A browser has few connections to give, so a page out of sight holds none. */
function followVisibility() {
  if (!document.hidden) return connect();
  disconnect();
  setOnline(false);
}

function lift() {
  setTimeout(() => {
    isTouched = false;
    show();
  }, 50); // The click comes first.
}

addEventListener("click", refuseTapOnWhatMoved, true);
addEventListener("pointerdown", () => (isTouched = true));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, lift);
addEventListener("offline", lose);
addEventListener("online", followVisibility);
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("visibilitychange", followVisibility);
if (find("[data-follows-end]")) main.scrollTop = main.scrollHeight;
followVisibility();
