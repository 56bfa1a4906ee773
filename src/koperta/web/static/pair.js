import { KEY, find, post, say } from "./server.js";

const KINDS = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
find("#name").value = KINDS.find((kind) => navigator.userAgent.includes(kind)) ?? "Phone";

find("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    localStorage.getItem(KEY);
  } catch {
    return say("This browser lets the page store nothing. Allow cookies and site data for it.");
  }
  find("#send").disabled = true;
  const answer = await post("/pair", { code: location.hash.slice(1), name: find("#name").value });
  if (answer.key) {
    localStorage.setItem(KEY, answer.key);
    location.replace("/");
  } else {
    say(answer.status ? answer.text : "The server cannot be reached.");
    find("#send").disabled = false;
  }
});
