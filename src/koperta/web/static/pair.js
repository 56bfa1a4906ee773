// Pairs this device, or says at once that its link is no good.

import { KEY, find, post, say } from "./server.js";

const KINDS = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
const code = location.hash.slice(1);

/** Show the form, or else why the link cannot be used. */
function showVerdict({ status, text }) {
  const isRefused = status === 403;
  find("#offer").hidden = find("form").hidden = isRefused;
  find("#refusal").hidden = !isRefused;
  if (isRefused) find("#refusal p").textContent = text;
}

find("#name").value = KINDS.find((kind) => navigator.userAgent.includes(kind)) ?? "Phone";
find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    localStorage.getItem(KEY);
  } catch {
    return say("This browser lets the page store nothing. Allow cookies and site data for it.");
  }
  find("#send").disabled = true;
  const answer = await post("/pair", { code, name: find("#name").value });
  if (answer.key) {
    localStorage.setItem(KEY, answer.key);
    location.replace("/");
  } else {
    showVerdict(answer);
    say(answer.status ? answer.text : "The server cannot be reached.");
    find("#send").disabled = false;
  }
});
// A new link differs only in its fragment, for which a browser loads nothing.
addEventListener("hashchange", () => location.reload());
showVerdict(await post("/pair/check", { code }));
