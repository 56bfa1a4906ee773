// A message to a run, or a stop.

import { QUIET_MS, live } from "./live.js";
import { find, post, say } from "./server.js";
import { Words, bind } from "./words.js";

const facts = JSON.parse(find("#facts").textContent);
const path = find("form").dataset.run;
const words = new Words(path, facts.words, { kind: facts.kind });
const isStop = facts.kind === "abort";
const shownAt = performance.now();
let isBusy = false;

function update() {
  find("#send").disabled = isBusy || !live.isOnline || !(isStop || words.now.note.trim());
}

function showNote() {
  bind(find("#note"), words.now.note, (text) => {
    words.now.note = text;
    words.changed();
    update();
  });
}

/** Take the sent text out of the field. What was typed since stays. */
function finish(outcome, sent = words.now.note) {
  const { note } = words.now;
  words.now.note = (note.startsWith(sent) ? note.slice(sent.length) : note).trimStart();
  words.changed();
  isBusy = isStop;
  showNote();
  say(outcome, "ok");
  update();
}

find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  // The second tap of a double tap on the page before may land on this button.
  if (isBusy || event.timeStamp < shownAt + QUIET_MS) return;
  const sent = words.now.note;
  isBusy = true;
  update();
  say("Sending…", "muted");
  const answer = await words.send({ stage: JSON.parse(find("#stage")?.value ?? '""') });
  if (answer.status === 200) return finish(answer.text, sent);
  isBusy = false;
  say(answer.text);
  update();
});

find("main").addEventListener("click", async ({ target }) => {
  if (!target.dataset.dismiss) return;
  const identity = JSON.parse(target.dataset.dismiss);
  say((await post(`${path}/dismiss`, { identity })).text);
});

words.onSent = finish;
live.addEventListener("change", update);
showNote();
