// The review app: connects the queue, the editor of the open note, and the server.

const POLL_MILLISECONDS = 2000;
const TYPING_DELAY_MILLISECONDS = 150;
const FILTER_OPTIONS = {
  status: { "": "Any status", ...STATUS_LABELS, failed: "Failed" },
  assertion: {
    "": "Any assertion",
    ...Object.fromEntries(ASSERTIONS.filter(({ name }) => name !== "unassessed").map(({ name }) => [name, name])),
  },
  order: { "": "Input order", confidence: "Least confident first" },
};

class ReviewApp {
  editor = null;
  /** True while the open note is about to be replaced. */
  isBusy = false;
  #search = new Search();
  #progress = null;
  #requestCounts = { note: 0, queue: 0 };
  #typingTimer = null;
  #prefetchedNotes = new Map();
  /** The note key and the selection of each edit in this tab, and the last seen version of each of those notes. */
  #undoStack = [];
  #versions = new Map();

  constructor() {
    this.banner = new Banner();
    this.queue = new Queue((key, keepFocus) => this.openNote(key, "note", !keepFocus));
    this.saves = new SaveQueue(
      this.banner,
      (note) => this.#handleSavedNote(note),
      (note, message) => this.#handleRefusedEdit(note, message),
    );
    this.progressElement = createElement("div.progress");
    this.saves.element.role = "status";
    this.workspace = new Workspace(this.#renderFilters(), this.queue.elements, [
      this.saves.element,
      this.progressElement,
      renderButton("Export", null, async () => showExportDialog(await this.#updateProgress())),
      renderButton("Shortcuts", "?", showShortcuts, { className: "shortcuts-button" }),
    ]);
    document.querySelector(".page-header").after(this.banner.element);
  }

  async start() {
    addEventListener("keydown", handleShortcut);
    addEventListener("popstate", () => this.#applyFilters("url", this.workspace.readUrl()));
    addEventListener("unhandledrejection", (event) => {
      if (!(event.reason instanceof ApiError)) return;
      event.preventDefault();
      this.banner.showError(event.reason.message);
    });
    let { state } = await this.#updateProgress();
    await this.#applyFilters("url", this.workspace.readUrl());
    while (state === "running") {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      ({ state } = await this.#updateProgress());
      await this.#extendQueue();
    }
    const { messages } = this.#progress;
    if (state === "failed") this.banner.showError(`Annotation stopped, so the queue is incomplete. ${messages ?? ""}`);
  }

  #renderFilters() {
    const query = renderSearchInput("Search notes, codes and ids", () => {
      clearTimeout(this.#typingTimer);
      this.#typingTimer = setTimeout(() => this.#applyFilters("typing"), TYPING_DELAY_MILLISECONDS);
    });
    query.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      clearTimeout(this.#typingTimer);
      event.preventDefault();
      this.#applyFilters("note");
    };
    const selects = Object.entries(FILTER_OPTIONS).map(([name, labels]) => {
      const options = Object.entries(labels).map(([value, label]) => createElement("option", { value }, label));
      return [name, this.#renderSelect(name, options)];
    });
    return { query, ...Object.fromEntries(selects) };
  }

  /** A focused select consumes letter keys, so it releases the focus after a choice with the mouse. */
  #renderSelect(name, options) {
    let usesPointer = false;
    const oninput = ({ target }) => {
      if (usesPointer) target.blur();
      this.#applyFilters("filter");
    };
    const select = createElement("select", { ariaLabel: name, oninput }, options);
    select.addEventListener("pointerdown", () => (usesPointer = true));
    select.addEventListener("keydown", () => (usesPointer = false));
    return select;
  }

  returnToNote() {
    if (!this.editor) return;
    this.workspace.setSidebarOpen(false);
    this.editor.selectItem(this.editor.view.selectedItem);
  }

  focusSearch() {
    this.workspace.setSidebarOpen(true);
    this.workspace.filters.query.focus();
    this.workspace.filters.query.select();
  }

  /** Resolve to false if a later request has superseded this one. */
  async #loadQueue(pinned, keepPage) {
    const [filters, requestCount] = [this.workspace.getFilterValues(), ++this.#requestCounts.queue];
    await this.saves.waitUntilIdle();
    const result = await requestJson("queue", { ...filters, pinned });
    if (requestCount !== this.#requestCounts.queue) return false;
    this.#search = new Search(filters.query, result.concepts);
    await this.queue.setNotes(result, keepPage);
    return true;
  }

  async #applyFilters(cause, noteKey = null) {
    this.filterUpdate = this.#loadQueue(noteKey, false);
    if (!(await this.filterUpdate)) return;
    const { keys, statuses } = this.queue;
    const key = noteKey ?? keys[Math.max(statuses.indexOf("open"), 0)];
    if (key) return this.openNote(key, cause, cause === "url" || cause === "note");
    this.#requestCounts.note++;
    [this.editor, this.isBusy] = [null, false];
    this.workspace.writeUrl(null, cause);
    this.workspace.showMessage("No note matches.");
  }

  /** Add the notes that were annotated since the last request. */
  async #extendQueue() {
    await this.filterUpdate;
    if ((await this.#loadQueue(this.editor?.note.key, true)) && !this.editor && this.queue.keys.length)
      await this.openNote(this.queue.keys[0], "url", false);
  }

  /** `selectionKey` is from `NoteEditor.selectionKey`. */
  async openNote(key, cause, focus = true, selectionKey = null) {
    const requestCount = ++this.#requestCounts.note;
    this.isBusy = true;
    this.workspace.writeUrl(key, cause);
    if (focus) this.workspace.setSidebarOpen(false);
    this.queue.setCurrentKey(key);
    const prefetchedNote = this.#prefetchedNotes.get(key);
    this.#prefetchedNotes.clear();
    try {
      const note = (await prefetchedNote) ?? (await this.#fetchNote(key));
      if (requestCount !== this.#requestCounts.note) return;
      this.#showNote(note, focus);
      if (selectionKey) this.editor.restoreSelection(selectionKey);
      this.#prefetchNextNotes();
    } finally {
      if (requestCount === this.#requestCounts.note) this.isBusy = false;
    }
  }

  async #fetchNote(key) {
    await this.saves.waitUntilIdle();
    return requestJson(`notes/${key}`);
  }

  /** If another tab changes a prefetched note, its revision is out of date and the server refuses an edit. */
  #prefetchNextNotes() {
    for (const key of new Set([this.queue.keys[this.queue.currentIndex + 1], this.queue.findNextOpenKey()]))
      if (key && key !== this.editor.note.key)
        this.#prefetchedNotes.set(
          key,
          this.#fetchNote(key).catch(() => null),
        );
  }

  #showNote(note, focus) {
    if (note.revision > this.#versions.get(note.key)?.revision) this.#discardUndoEntries(note.key);
    this.#rememberVersion(note);
    this.editor = new NoteEditor(note, this.workspace.view, this.#search, (action, selectionKey) => {
      this.#undoStack.push({ key: note.key, selectionKey });
      this.saves.saveNote(note, action);
    });
    const [{ view }, { assertion }] = [this.editor, this.workspace.getFilterValues()];
    if (this.#search.pattern || assertion) {
      view.showSearchResult(this.#search, (item) => !assertion || item.assertionNames.includes(assertion));
      this.editor.selectItem(view.selectedItem, focus);
    } else this.editor.selectFirstCode(focus);
  }

  openAdjacentNote(step) {
    const key = this.queue.keys[this.queue.currentIndex + step];
    if (key) return this.openNote(key, "note");
  }

  /** Open the next open note. If there is none, show the current one with its new status. */
  openNextOpenNote() {
    const { key, record } = this.editor.note;
    this.queue.setStatus(key, record.status);
    return this.openNote(this.queue.findNextOpenKey() ?? key, "note");
  }

  /** Undo the last edit of this tab, in whichever note it was made, or else the last edit of the open note. */
  undoLastAction() {
    const undoAction = async () => {
      await this.saves.waitUntilIdle();
      const { key, selectionKey } = this.#undoStack.pop() ?? { key: this.editor?.note.key };
      if (!key) return;
      try {
        const note = await requestJson(`notes/${key}/undo`, this.#versions.get(key));
        this.#handleSavedNote(note);
        this.saves.element.textContent = note.history[0].action;
      } catch (error) {
        if (error.status === 400) this.saves.element.textContent = error.message;
        else this.banner.showError(`${error.message} Nothing was undone.`);
      }
      this.#prefetchedNotes.clear();
      await this.openNote(key, "note", true, selectionKey);
    };
    this.isBusy = Boolean(this.editor);
    this.lastUndo = Promise.allSettled([this.lastUndo]).then(undoAction);
  }

  /** The server undoes a note's latest edit. Once that is another tab's, this tab's entries would undo the wrong one. */
  #discardUndoEntries(key) {
    this.#undoStack = this.#undoStack.filter((entry) => entry.key !== key);
  }

  #rememberVersion({ key, digest, revision }) {
    this.#versions.set(key, { digest, revision });
  }

  #handleSavedNote(note) {
    this.#rememberVersion(note);
    this.queue.setStatus(note.key, note.record.status);
    this.queue.refreshRow(note.key);
    this.#updateProgress();
  }

  #handleRefusedEdit(note, message) {
    this.#discardUndoEntries(note.key);
    this.banner.showError(`${message} The note is shown as it is saved.`);
    this.#prefetchedNotes.clear();
    this.openNote(note.key, "note");
  }

  async #updateProgress() {
    const progress = (this.#progress = await requestJson("progress"));
    const { open = 0, flagged = 0, done = 0 } = progress.counts;
    const total = open + flagged + done;
    const details = [flagged && `${formatNumber(flagged)} flagged`, progress.state === "running" && "annotating more…"];
    this.progressElement.title = `Reviewer: ${progress.reviewer}\nDatabase: ${progress.database}`;
    this.progressElement.replaceChildren(
      createElement(
        "span",
        [`${formatNumber(done)} of ${formatNumber(total)} done`, ...details].filter(Boolean).join(" · "),
      ),
      createElement("progress", { ariaLabel: "notes done", max: total || 1, value: done }),
    );
    return progress;
  }
}

const app = new ReviewApp();
app.start();
