// Saves edits in order, and reports every one that is not saved.

class SaveQueue {
  #tail = Promise.resolve();
  #pendingCount = 0;
  /** The notes with a refused edit. Their later edits were made on top of it, so they are dropped too. */
  #refusedNotes = new WeakSet();

  /** `onSaved(note)` and `onRefused(note, message)` are called after each request. */
  constructor(banner, onSaved, onRefused) {
    Object.assign(this, { banner, onSaved, onRefused });
    this.element = createElement("span.save-state");
    addEventListener("beforeunload", (event) => this.#pendingCount && event.preventDefault());
  }

  waitUntilIdle() {
    return this.#tail;
  }

  saveNote(note, action) {
    const { status, comment, codes, mentions } = note.record;
    const decidedMentions = mentions.filter(({ decision }) => decision !== "pending");
    const decisions = structuredClone({ status, comment, codes, mentions: decidedMentions });
    this.#pendingCount++;
    this.element.textContent = "Saving…";
    this.#tail = this.#tail.then(async () => {
      const isSaved = !this.#refusedNotes.has(note) && (await this.#sendDecisions(note, action, decisions));
      if (--this.#pendingCount === 0) this.element.textContent = isSaved ? `Saved: ${action}` : "Not saved";
    });
  }

  async #sendDecisions(note, action, decisions) {
    const { key, digest, revision } = note;
    try {
      const saved = await requestJson(`notes/${key}/decisions`, { digest, revision, action, decisions });
      Object.assign(note, { revision: saved.revision, history: saved.history });
      this.onSaved(saved);
      return true;
    } catch (error) {
      if ([404, 409, 422].includes(error.status)) {
        this.#refusedNotes.add(note);
        this.onRefused(note, `${error.message} Your change (${action}) was not saved.`);
        return false;
      }
      this.element.textContent = "Not saved";
      const hint = error.status ? "" : " If it was restarted, open its new URL and repeat the change.";
      await this.banner.waitForAction(`${error.message} Your change (${action}) is not saved yet.${hint}`, "Retry");
      return this.#sendDecisions(note, action, decisions);
    }
  }
}

/** A message that stays until the reviewer acts on it. */
class Banner {
  element = createElement("div.banners", { role: "alert" });

  waitForAction(message, label, shortcut = null) {
    const { promise, resolve } = Promise.withResolvers();
    const row = createElement("p.banner", createElement("span", message), renderButton(label, shortcut, resolve));
    this.element.append(row);
    return promise.then(() => row.remove());
  }

  showError(message) {
    if (!this.element.textContent.includes(message)) this.waitForAction(message, "Dismiss", "Escape");
  }

  dismissErrors() {
    for (const button of this.element.querySelectorAll("[aria-keyshortcuts=Escape]")) button.click();
  }
}
