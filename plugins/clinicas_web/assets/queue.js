// The queue: the keys of all matching notes, of which one page is listed.

const PAGE_SIZE = 50;

class Queue {
  keys = [];
  statuses = [];
  #currentKey = null;
  #pageStart = 0;
  #renderCount = 0;
  #rows = new Map();

  constructor(onOpen) {
    this.onOpen = onOpen;
    this.label = createElement("span", { role: "status" });
    this.list = createElement("div.list", { onkeydown: (event) => this.#handleKey(event) });
    const renderPageButton = (symbol, ariaLabel, step) =>
      renderButton(symbol, null, () => this.#showPage(this.#pageStart + step * PAGE_SIZE), { ariaLabel });
    const buttons = [renderPageButton("‹", "Previous page", -1), renderPageButton("›", "Next page", 1)];
    this.elements = [createElement("div.count", this.label, buttons), this.list];
  }

  get currentIndex() {
    return this.keys.indexOf(this.#currentKey);
  }

  /** Replace the contents. With `keepPage`, the listed page stays as it is, even if it lacks the open note. */
  setNotes({ keys, statuses }, keepPage) {
    Object.assign(this, { keys, statuses });
    if (!keepPage) this.#rows = new Map();
    if (keepPage || !keys.length) return this.#showPage(this.#pageStart < keys.length ? this.#pageStart : 0, false);
  }

  setCurrentKey(key) {
    this.#currentKey = key;
    if (this.#rows.has(key)) return this.#markCurrentRow(true);
    return this.#showPage(Math.floor(Math.max(this.currentIndex, 0) / PAGE_SIZE) * PAGE_SIZE);
  }

  /** Return the key of the first open note after the current one, continuing from the start. */
  findNextOpenKey() {
    const index = this.statuses.indexOf("open", this.currentIndex + 1);
    return this.keys[index >= 0 ? index : this.statuses.indexOf("open")];
  }

  setStatus(key, status) {
    if (this.keys.includes(key)) this.statuses[this.keys.indexOf(key)] = status;
  }

  async refreshRow(key) {
    const [summary] = await requestJson("summaries", [key]);
    this.#rows.get(key)?.replaceChildren(...this.#renderRow(summary).children);
  }

  async #showPage(start, scroll = true) {
    if (start < 0 || start >= Math.max(this.keys.length, 1)) return;
    this.#pageStart = start;
    const [keys, renderCount] = [this.keys.slice(start, start + PAGE_SIZE), ++this.#renderCount];
    const summaries = await requestJson("summaries", keys);
    if (renderCount !== this.#renderCount) return;
    const range = `${formatNumber(start + 1)}–${formatNumber(start + keys.length)} of `;
    this.label.textContent = (this.keys.length > PAGE_SIZE ? range : "") + formatCount(this.keys.length, "note");
    const hadFocus = this.list.contains(document.activeElement);
    this.#rows = new Map(summaries.map((summary) => [summary.key, this.#renderRow(summary)]));
    this.list.replaceChildren(...this.#rows.values());
    this.#markCurrentRow(scroll, hadFocus);
  }

  #markCurrentRow(scroll, focus = this.list.contains(document.activeElement)) {
    const tabStop = this.#rows.get(this.#currentKey) ?? this.list.firstChild;
    for (const [key, row] of this.#rows)
      Object.assign(row, { ariaCurrent: key === this.#currentKey || null, tabIndex: row === tabStop ? 0 : -1 });
    if (scroll) tabStop?.scrollIntoView({ block: "nearest" });
    if (focus) tabStop?.focus({ preventScroll: true });
  }

  #renderRow({ key, id, status, failed, confidence, summary }) {
    const badge =
      status === "open"
        ? createElement(confidence < 0.5 ? "small.score.low" : "small.score", formatScore(confidence))
        : createElement(`span.badge.${status}`, STATUS_LABELS[status]);
    return createElement(
      "button.entry",
      { onclick: () => this.onOpen(key, false) },
      createElement("div.entry-title", createElement("b", id || "(no id)"), badge),
      failed && !summary ? createElement("span.failed", "Failed") : createElement("code", summary || "No codes"),
    );
  }

  #handleKey(event) {
    const key = this.keys[this.currentIndex + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN)];
    if (!event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    if (key) this.onOpen(key, true);
  }
}
