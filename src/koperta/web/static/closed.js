// Shows the words that this browser still holds for a prompt that has closed.

import { find } from "./server.js";
import { unsavedWords } from "./words.js";

const words = unsavedWords()?.words;
if (words) {
  const kept = find("#kept p");
  const comments = words.comments.map((comment) => comment.text);
  const notes = [words.note, ...Object.values(words.set_aside)];
  const texts = [...notes, ...Object.values(words.typed), ...comments, words.edited];
  const elsewhere = find("main").textContent;
  const missing = texts.filter((text) => !elsewhere.includes(text.trim()));
  kept.textContent = [kept.textContent, ...missing].join("\n\n").trim();
  find("#kept").hidden = !kept.textContent;
}
