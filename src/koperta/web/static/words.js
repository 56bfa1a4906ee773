// Keeps typed words: in this browser at each key, until the server has them in its own draft.

import { live } from "./live.js";
import { post, say } from "./server.js";

const PAUSE_MS = 300;
const NAME = `koperta words ${location.pathname}`;

export const unsavedWords = () => JSON.parse(localStorage.getItem(NAME));

export class Words {
  /** `saved` is the server's draft. `extra` goes with each request to `path`. */
  constructor(path, saved, extra = {}) {
    const unsaved = unsavedWords();
    Object.assign(this, { path, extra, isDue: Boolean(unsaved), isHeld: false });
    /** The drafts that the server is known to have had from this page, or to have given it. */
    this.known = [...(unsaved?.known ?? []), saved];
    this.now = unsaved ? merged(unsaved.words, saved, unsaved.known) : structuredClone(saved);
    this.stamp = unsaved?.stamp ?? Date.now();
    this.onSent = () => {};
    live.addEventListener("change", () => this.save());
    // The next page may have been given the draft as it was before a save that ends later.
    addEventListener("beforeunload", () => (this.isLeaving = true));
  }

  /** Call it after each change to `now`. */
  changed() {
    this.stamp = Math.max(this.stamp + 1, Date.now());
    this.store();
    this.touched();
  }

  touched() {
    this.isDue = true;
    this.timer ??= setTimeout(() => {
      this.timer = null;
      this.save();
    }, PAUSE_MS);
  }

  store() {
    try {
      const known = this.known.slice(-3);
      localStorage.setItem(NAME, JSON.stringify({ words: this.now, stamp: this.stamp, known }));
    } catch {
      say("This browser has no room for your words. They are kept only while you are online.");
    }
  }

  get body() {
    return { ...this.extra, words: this.now, stamp: this.stamp };
  }

  async save() {
    if (!this.isDue || this.isHeld || this.isSaving || !live.isOnline) return;
    const stamp = this.stamp;
    Object.assign(this, { isDue: false, isSaving: true });
    this.known = [...this.known.slice(-2), structuredClone(this.now)];
    if (unsavedWords()?.stamp === stamp) this.store();
    const answer = await post(`${this.path}/save`, this.body);
    this.isSaving = false;
    this.isDue ||= answer.status === 0;
    if (this.stamp !== stamp || this.isHeld) return;
    if (answer.was_sent) this.onSent(answer.text);
    else if (answer.is_saved && this.sentStamp !== stamp && !this.isLeaving) this.forget();
  }

  /** Send them with `fields`. They stay stored until that is known to have worked. */
  async send(fields) {
    Object.assign(this, { isHeld: true, sentStamp: this.stamp });
    this.store();
    const answer = await post(`${this.path}/send`, { ...this.body, ...fields, clock: live.clock });
    this.isHeld = false;
    this.isDue ||= answer.status === 0; // Saving will tell whether it arrived.
    return answer;
  }

  forget() {
    if (unsavedWords()?.stamp <= this.stamp) localStorage.removeItem(NAME);
  }
}

/** Add to this browser's words whatever has been typed elsewhere meanwhile. */
function merged(mine, theirs, known) {
  const isKnown = (value, read) => known.some((words) => same(read(words), value));
  const joined = (read) => {
    const [own, other] = [read(mine) ?? "", read(theirs) ?? ""];
    return own.includes(other) || isKnown(other, read) ? own : `${other}\n${own}`.trim();
  };
  // Notes are joined only if they were typed under the same decision.
  const notesOf = (each) => ({ ...each.set_aside, [each.note_for || mine.note_for]: each.note });
  const noteFor = (decision) => joined((each) => notesOf(each)[decision]);
  const words = { ...mine, note: noteFor(mine.note_for) };
  if (!theirs.comments) return words;
  const others = Object.keys({ ...notesOf(mine), ...notesOf(theirs) }).filter(
    (decision) => decision !== mine.note_for && noteFor(decision),
  );
  words.set_aside = Object.fromEntries(others.map((decision) => [decision, noteFor(decision)]));
  words.edited = joined((each) => each.edited);
  for (const question of Object.keys(theirs.typed)) {
    words.typed[question] = joined((each) => each.typed[question]);
  }
  const had = [mine, ...known].flatMap((each) => each.comments);
  words.comments.push(...theirs.comments.filter((one) => !had.some((c) => c.text === one.text)));
  return words;
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Show a text in a field, and let the field grow with what is typed. */
export function bind(field, text, onInput) {
  const fit = () => {
    field.style.height = "auto";
    if (field.scrollHeight) field.style.height = `${field.scrollHeight + 2}px`;
  };
  field.value = text;
  field.oninput = () => {
    onInput(field.value);
    fit();
  };
  field.onfocus = fit;
  requestAnimationFrame(fit);
}
