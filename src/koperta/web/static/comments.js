// Comments on a document's lines. Each shows under its line, and in the list at the page's end.

import { find } from "./server.js";
import { bind } from "./words.js";

const placeOf = ({ file, first, last }) =>
  `${file.startsWith("payload.") ? "The plan" : file}, ` +
  (first === last ? `line ${first}` : `lines ${first}-${last}`);
const fileOf = (line) => JSON.parse(line.closest("[data-file]").dataset.file);

export class Comments {
  constructor(words, onChange) {
    Object.assign(this, { words, onChange });
    const dialog = find("dialog");
    find("main").addEventListener("click", (event) => this.tapped(event));
    find("#comment-done").onclick = () => dialog.close();
    find("#comment-remove").onclick = () => {
      this.edited.text = "";
      dialog.close();
    };
    dialog.addEventListener("close", () => {
      words.now.comments = words.now.comments.filter((comment) => comment.text.trim());
      onChange();
      this.draw();
    });
    this.draw();
  }

  tapped({ target }) {
    const line = target.closest("[data-number]");
    // A tap that ends a selection is meant for copying.
    if (!line || !find("#hint") || String(getSelection())) return;
    const [file, number, quote] = [fileOf(line), +line.dataset.number, JSON.parse(line.dataset.quote)];
    const all = this.words.now.comments;
    const old = all.find((c) => c.file === file && c.first === number && c.quote === quote);
    if (!old) all.push({ file, first: number, last: number, quote, text: "" });
    this.edit(old ?? all.at(-1));
  }

  edit(comment) {
    this.edited = comment;
    find("#comment-place").textContent = placeOf(comment);
    find("#comment-quote").textContent = comment.quote.slice(0, 300);
    bind(find("#comment-text"), comment.text, (text) => {
      comment.text = text;
      this.onChange();
    });
    find("dialog").showModal();
  }

  draw() {
    for (const old of document.querySelectorAll(".own-comment")) old.remove();
    const written = this.words.now.comments.filter((comment) => comment.text.trim());
    for (const comment of written) {
      const lines = [...document.querySelectorAll(`[data-number="${comment.last}"]`)].filter(
        (line) => fileOf(line) === comment.file,
      );
      const quoted = lines.find((line) => comment.quote.endsWith(JSON.parse(line.dataset.quote)));
      quoted?.after(this.button(comment, comment.text));
      find("#comments div").append(this.button(comment, `${placeOf(comment)}: ${comment.text}`));
    }
    find("#comments").hidden = !written.length;
  }

  button(comment, textContent) {
    const onclick = () => this.edit(comment);
    const fields = { className: "own-comment", textContent, onclick };
    return Object.assign(document.createElement("button"), fields);
  }
}
