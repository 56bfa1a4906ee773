// Fetches the lines that a prompt's page did not get at first, as they are scrolled to.

import { live } from "./live.js";
import { find } from "./server.js";

export function fetchLinesOnDemand(facts, onLines) {
  const near = new Set();
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) near.add(target);
        else near.delete(target);
      }
      loadNear();
    },
    { root: find("main"), rootMargin: "300px" },
  );
  // More of a call's change would push away the call's last lines, so that takes a tap.
  const watch = () => {
    for (const more of document.querySelectorAll(".more:not([data-change])")) observer.observe(more);
  };
  const loadNear = () => near.forEach((more) => more.isConnected && load(more, more.dataset));

  async function load(button, { part = "", start = 0, end = 0 }) {
    if (button.disabled) return;
    const isGap = button.matches(".gap");
    const query = new URLSearchParams({ digest: facts.digest, part, start, end });
    button.disabled = true;
    try {
      const response = await fetch(`${facts.view}/lines?${query}${isGap ? "&whole" : ""}`);
      if (!response.ok) return; // The dock tells that the prompt has changed.
      const html = await response.text();
      if (isGap) button.parentElement.innerHTML = html;
      else button.outerHTML = html;
      watch();
      onLines();
    } catch {
      // The page says that it is offline, and this is tried again when it is back.
    } finally {
      button.disabled = false;
    }
  }

  find("main").addEventListener("click", ({ target }) => {
    const button = target.closest(".more, button.gap");
    if (button) load(button, button.dataset);
  });
  live.addEventListener("change", () => live.isOnline && loadNear());
  watch();
}
