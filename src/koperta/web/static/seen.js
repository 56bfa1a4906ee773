// Notes which lines of a tool call have been in view. A tall line counts once all of it has.

import { find } from "./server.js";

const BAND = 8; // A line is followed in bands of this many pixels.
const main = find("main");

export class Seen {
  constructor(count, onChange) {
    Object.assign(this, { count, onChange, lines: new Set(), inView: new Set() });
    this.bands = new Map();
    this.observer = new IntersectionObserver((entries) => this.follow(entries), { root: main });
    const soon = () => this.lookSoon();
    main.addEventListener("scroll", soon);
    new ResizeObserver(soon).observe(main);
    visualViewport.addEventListener("resize", soon);
    visualViewport.addEventListener("scroll", soon);
    document.addEventListener("visibilitychange", soon);
    this.watchNewLines();
  }

  watchNewLines() {
    if (this.count) for (const line of this.unseen("[data-line]")) this.observer.observe(line);
  }

  unseen(selector) {
    const all = find("#sheet").querySelectorAll(selector);
    return [...all].filter((line) => !this.lines.has(Number(line.dataset.line)));
  }

  follow(entries) {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.inView.add(target);
      else this.inView.delete(target);
    }
    this.lookSoon();
  }

  lookSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (!document.hidden && !find("dialog[open]")) this.look();
    });
  }

  look() {
    // A keyboard or a pinch may leave only a part of the page on the screen.
    const box = main.getBoundingClientRect();
    const top = Math.max(box.top, visualViewport.offsetTop) - 1;
    const bottom = Math.min(box.bottom, visualViewport.offsetTop + visualViewport.height) + 1;
    for (const line of this.inView) {
      const place = line.getBoundingClientRect();
      const missing = this.missingBands(line);
      for (const band of missing) {
        const start = place.top + band * BAND;
        if (start >= top && Math.min(start + BAND, place.bottom) <= bottom) missing.delete(band);
      }
      if (!missing.size) {
        this.lines.add(Number(line.dataset.line));
        this.inView.delete(line);
        this.observer.unobserve(line);
      }
    }
    this.hasLooked = true;
    this.onChange();
  }

  /** At another size the bands hold other words, so they are counted afresh. */
  missingBands(line) {
    const size = `${line.offsetWidth} ${line.offsetHeight}`;
    if (this.bands.get(line)?.size !== size) {
      const all = Array(Math.ceil(line.offsetHeight / BAND)).keys();
      this.bands.set(line, { size, missing: new Set(all) });
    }
    return this.bands.get(line).missing;
  }

  get unread() {
    return this.count - this.lines.size;
  }

  /** The lines that were in view, as ranges that exclude their end. */
  get ranges() {
    const ranges = [];
    for (const line of [...this.lines].sort((one, other) => one - other)) {
      if (ranges.at(-1)?.[1] === line) ranges.at(-1)[1] += 1;
      else ranges.push([line, line + 1]);
    }
    return ranges;
  }

  goToUnread(skipsChanges) {
    const kind = skipsChanges ? ":not([data-change])" : "";
    const [first] = this.unseen(`[data-line]${kind}, .more${kind}`);
    if (!first) return;
    const band = first.dataset.line ? Math.min(...this.missingBands(first)) : 0;
    const offset = first.getBoundingClientRect().top - main.getBoundingClientRect().top;
    main.scrollTop += offset + band * BAND - 2 * BAND;
  }
}
