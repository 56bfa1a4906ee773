// A prompt: choose, then send. This only reports what the user saw and did. The server judges it.

import { Comments } from "./comments.js";
import { QUIET_MS, live, show } from "./live.js";
import { fetchLinesOnDemand } from "./more.js";
import { Seen } from "./seen.js";
import { find, say } from "./server.js";
import { Words, bind } from "./words.js";

const SEND_LABELS = {
  approved: "Send approval",
  rejected: "Send rejection",
  answered: "Send answer",
  acknowledged: "Send acknowledgement",
  aborted: "Send the stop",
};
const NOTE_LABELS = { rejected: "Reason", answered: "Your answer", aborted: "Reason (optional)" };

const facts = JSON.parse(find("#facts").textContent);
const form = find("form");
const words = new Words(facts.view, facts.words, { digest: facts.digest });
const seen = new Seen(facts.lineCount, update);
const comments = new Comments(words, changed);
let paintedAt = Infinity;
let chosenAt = 0;
let grownAt = 0;
let isSending = false;
let typedUnder = null; // It is null unless the note was typed on this page.

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const choice = () => form.elements.choice.value;
const decision = () => (choice() === "always" ? "approved" : choice());
const isRefusal = (name) => ["rejected", "aborted"].includes(name);
const state = () => find("[data-state]").dataset.state;
const areWordsSent = () => state() === "sent" && words.stamp === words.sentStamp;
const skips = () => decision() === "approved" && Boolean(find("#skipping input")?.checked);

function changed() {
  words.changed();
  say("");
  update();
}

/** A change to the text would make a screen reader say it again. */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function reveal(selector, isShown) {
  if (find(selector)) find(selector).hidden = !isShown;
}

function update() {
  const isOpen = state() === "open";
  const isApproval = isOpen && decision() === "approved";
  const isEdited = Boolean(find("#edited") && words.now.edited.trim());
  for (const radio of form.elements.choice) {
    // An Always would allow the call that the edit replaces.
    const isBarred = radio.value === "always" && isEdited;
    radio.disabled = !isOpen || isSending || isBarred;
    if (isBarred || state() === "changed") radio.checked = false;
  }
  reveal("#unread", isOpen && seen.unread > 0 && seen.hasLooked);
  write(find("#unread"), `▼ ${counted(seen.unread, "line")} unread`);
  reveal("#skipping", isApproval && seen.unread > 0);
  reveal("#always", isApproval && choice() === "always");
  if (find("#always")) write(find("#always p"), find("#always :checked").dataset.remark);
  reveal("#mode", isApproval);
  if (isOpen) matchNoteToDecision();
  reveal("#aside", decision() && Object.keys(words.now.set_aside).length);
  updateNote();
  updateSend(isEdited);
  if (areWordsSent()) words.forget();
  if (!isOpen) say("");
}

/** Show the note that the server would send with this decision, as `OpenPrompt` picks it. */
function matchNoteToDecision() {
  const [now, chosen] = [words.now, decision()];
  if (!chosen || chosen === now.note_for) return;
  const changesSides = typedUnder && isRefusal(typedUnder) !== isRefusal(chosen);
  if (typedUnder === null || changesSides || chosen in now.set_aside) {
    if (now.note_for) {
      if (now.note.trim()) now.set_aside[now.note_for] = now.note;
      now.note = "";
    }
    now.note = [now.set_aside[chosen], now.note].filter(Boolean).join("\n");
    delete now.set_aside[chosen];
    typedUnder = null;
    bindNote();
  }
  now.note_for = chosen;
  if (now.note) words.changed();
}

function bindNote() {
  bind(find("#note"), words.now.note, (text) => {
    words.now.note = text;
    typedUnder = words.now.note_for;
    changed();
  });
}

function updateNote() {
  const note = find("#note");
  const isYes = ["approved", "answered"].includes(decision());
  const isWanted = isYes ? facts.takesNotes : isRefusal(decision());
  reveal("#note", !areWordsSent() && (words.now.note || (isWanted && state() === "open")));
  let label = NOTE_LABELS[decision() || words.now.note_for] ?? "Note (optional)";
  if (isYes && facts.questions.length) label = "Anything else";
  if (label === "Reason" && "reasonIsOptional" in note.dataset) label = "Reason (optional)";
  note.placeholder = note.ariaLabel = label;
}

function updateSend(isEdited) {
  const count = words.now.comments.filter((comment) => comment.text.trim()).length;
  const parts = [
    SEND_LABELS[decision()] ?? "Choose, then send",
    decision() === "approved" && isEdited && "edit",
    choice() === "always" && "always",
    decision() && count && counted(count, "comment"),
  ];
  const isAnswered = ([question]) =>
    words.now.picked[question]?.length || words.now.typed[question]?.trim?.();
  const empty = facts.questions.length - facts.questions.filter(isAnswered).length;
  if (empty && facts.questions.length > 1 && decision() === "answered") parts[0] += `, ${empty} left empty`;
  const send = find("#send");
  const height = send.offsetHeight;
  write(send, state() === "sent" ? "Sent" : isSending ? "Sending…" : parts.filter(Boolean).join(" + "));
  // A longer label may make it grow to where a choice was, and a double tap would land on it.
  if (send.offsetHeight > height) grownAt = performance.now();
  send.className = `send ${isRefusal(decision()) ? "no" : "yes"}`;
  send.disabled = !(decision() && state() === "open" && live.isOnline) || isSending;
}

async function send(event) {
  event.preventDefault();
  if (find("#send").disabled || event.timeStamp < Math.max(paintedAt, grownAt) + QUIET_MS) return;
  const mode = decision() === "approved" ? facts.modes[find("#mode")?.value] : null;
  const act = {
    digest: facts.digest,
    decision: decision(),
    always: choice() === "always" ? find("#always :checked").value : null,
    mode: mode ?? null,
    skips_unread: skips(),
    seen: seen.ranges,
    painted_at: paintedAt / 1000,
    chosen_at: chosenAt / 1000,
    sent_at: event.timeStamp / 1000,
  };
  isSending = true;
  say("");
  update();
  const answer = await words.send({ act });
  isSending = false;
  say(answer.text);
  if (answer.status === 410) return location.reload();
  if (answer.is_unread) {
    seen.goToUnread(skips());
    // What has just come into view needs a look, so a second tap must not send.
    chooseAgain();
  }
  show(answer.regions);
}

function chooseAgain() {
  for (const radio of form.elements.choice) radio.checked = radio.defaultChecked;
}

function bindQuestion(fieldset, index) {
  const [question, answers] = facts.questions[index];
  const inputs = [...fieldset.querySelectorAll("input")];
  const own = (all) => (Object.hasOwn(all, question) ? all[question] : undefined);
  const picks = () => own(words.now.picked) ?? [];
  for (const input of inputs) {
    input.checked = picks().includes(answers[input.value]);
    input.onclick = () => {
      if (picks().includes(answers[input.value])) input.checked = false; // A second tap unpicks.
      const picked = inputs.filter((each) => each.checked).map((each) => answers[each.value]);
      words.now.picked = { ...words.now.picked, [question]: picked };
      changed();
    };
  }
  bind(fieldset.querySelector("textarea"), own(words.now.typed) ?? "", (text) => {
    words.now.typed = { ...words.now.typed, [question]: text };
    if (text.trim() && inputs[0]?.type === "radio") {
      // Free text is one of the choices, so it takes the place of a pick.
      for (const input of inputs) input.checked = false;
      words.now.picked = { ...words.now.picked, [question]: [] };
    }
    changed();
  });
}

function bindEdit() {
  bind(find("#edited"), words.now.edited || facts.textToEdit, (text) => {
    words.now.edited = text === facts.textToEdit ? "" : text;
    changed();
  });
}

/** The page counts as shown only from a frame in which it could be seen. */
function notePaint() {
  paintedAt = Infinity;
  if (document.hidden) return chooseAgain();
  requestAnimationFrame(() => (paintedAt = performance.now()));
}

form.addEventListener("submit", send);
form.addEventListener("click", (event) => {
  if (event.target.name !== "choice") return;
  if (event.timeStamp < paintedAt + QUIET_MS) return event.preventDefault();
  chosenAt = event.timeStamp;
  say("");
});
form.addEventListener("change", () => {
  update();
  // The list of what Always allows would hide the command that it speaks of.
  if (choice() === "always") find(".command-row")?.scrollIntoView({ block: "nearest" });
});
// A browser would send the form at Enter on a choice, and that key is pressed too lightly.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input, select")) event.preventDefault();
});
find("#unread").onclick = () => seen.goToUnread(skips());
bindNote();
document.querySelectorAll(".question").forEach(bindQuestion);
if (find("#edited")) {
  find("#editing").open = Boolean(words.now.edited);
  find("#unedit").onclick = () => {
    words.now.edited = "";
    bindEdit();
    changed();
  };
  bindEdit();
}
fetchLinesOnDemand(facts, () => {
  seen.watchNewLines();
  comments.draw();
});
// The first touch tells the server that the user has taken this prompt over from any rule.
for (const name of ["pointerdown", "keydown"]) {
  addEventListener(name, () => words.touched(), { once: true });
}
live.addEventListener("change", update);
document.addEventListener("visibilitychange", notePaint);
find("dialog").addEventListener("close", () => seen.lookSoon());
notePaint();
update();
