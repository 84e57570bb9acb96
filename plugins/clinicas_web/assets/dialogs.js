// Buttons and modal dialogs of the review app.

function renderButton(label, shortcut, onclick, properties = {}) {
  const hint = shortcut && Object.assign(renderLabel("key", shortcut), { ariaHidden: true });
  const { className = "", ...others } = properties;
  const allProperties = { className: `button ${className}`, ariaKeyShortcuts: shortcut, onclick, ...others };
  return createElement("button", allProperties, label, hint);
}

/** Show a dialog, and resolve to the value that `renderContent(close)` passes to `close`, or null if it is cancelled. */
function showDialog(title, renderContent) {
  const { promise, resolve } = Promise.withResolvers();
  const close = (value = null) => {
    dialog.close();
    dialog.remove();
    resolve(value);
  };
  const dialog = createElement(
    "dialog",
    { ariaLabel: title, oncancel: () => close(), onmousedown: (event) => event.target === dialog && close() },
    createElement(
      "div.dialog-title",
      createElement("h2", title),
      renderButton("Close", "Esc", () => close()),
    ),
    renderContent(close),
  );
  document.body.append(dialog);
  dialog.showModal();
  const field = dialog.querySelector("input, textarea");
  field?.focus();
  field?.select();
  return promise;
}

/** A search box with a list of options. `findOptions(query)` returns [{value, label, details, nextQuery}]. */
class Picker {
  #options = [];
  #activeIndex = 0;
  #update = null;

  /** Choosing an option with a `nextQuery` searches for that, and any other passes its `value` to `onChoose`. */
  constructor({ placeholder, query, findOptions, emptyMessage }, onChoose) {
    Object.assign(this, { findOptions, emptyMessage, onChoose });
    this.list = createElement("div.options", { role: "listbox", id: "options", ariaLabel: "results", tabIndex: 0 });
    this.details = createElement("div.option-details", { role: "status" });
    this.input = renderSearchInput(placeholder, () => this.#search());
    Object.assign(this.input, { type: "text", role: "combobox", ariaLabel: placeholder, value: query });
    this.input.setAttribute("aria-controls", "options");
    const onkeydown = (event) => this.#handleKey(event);
    this.element = createElement("div.picker", { onkeydown }, this.input, this.list, this.details);
    this.#search();
  }

  #search() {
    const query = this.input.value;
    this.input.ariaExpanded ??= false;
    this.#update = Promise.resolve(this.findOptions(query)).then(
      (options) => query === this.input.value && this.#showOptions(options, this.emptyMessage(query)),
      (error) => this.#showOptions([], error.message),
    );
  }

  #showOptions(options, emptyMessage) {
    this.#options = options;
    const renderOption = ({ label }, index) =>
      createElement("div", { role: "option", id: `option-${index}`, onclick: () => this.#choose(index) }, label);
    this.list.replaceChildren(...options.map(renderOption));
    this.list.hidden = !options.length;
    this.input.ariaExpanded = options.length > 0;
    this.input.removeAttribute("aria-activedescendant");
    if (options.length) this.#activate(0);
    else this.details.replaceChildren(emptyMessage);
  }

  #activate(index) {
    if (!this.#options[index]) return;
    this.#activeIndex = index;
    for (const element of this.list.children) element.ariaSelected = element === this.list.children[index];
    this.list.children[index].scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", `option-${index}`);
    this.details.replaceChildren(this.#options[index].details ?? "");
  }

  #choose(index) {
    const option = this.#options[index];
    if (!option?.nextQuery) return option && this.onChoose(option.value);
    this.input.value = option.nextQuery;
    this.input.focus();
    this.#search();
  }

  async #handleKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && (event.key !== "Enter" || event.isComposing)) return;
    event.preventDefault();
    await this.#update; // so that a fast typist never chooses from the results of an earlier query
    if (step) this.#activate(this.#activeIndex + step);
    else this.#choose(this.#activeIndex);
  }
}

const showPicker = (title, config) => showDialog(title, (close) => new Picker(config, close).element);

function promptForComment(comment) {
  return showDialog("Flag this note", (close) => {
    const textArea = createElement("textarea", { rows: 3, value: comment, maxLength: 2000, spellcheck: false });
    textArea.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      close(textArea.value);
    };
    return createElement(
      "div.dialog-body",
      createElement("label.field", "Comment, such as a query for the clinician", textArea),
      renderButton("Flag and open the next note", "Enter", () => close(textArea.value), { className: "primary" }),
    );
  });
}

function showExportDialog({ counts, earlier_count: earlierCount }) {
  const renderLinks = (scope) => {
    const renderLink = (format, label) =>
      createElement("a.button", { href: getApiUrl(`export/${scope}.${format}`), download: "" }, label);
    return createElement(
      "div.actions",
      renderLink("csv", "Final codes (CSV)"),
      renderLink("jsonl", "Gold (JSON Lines)"),
    );
  };
  return showDialog("Export", () =>
    createElement(
      "div.dialog-body",
      createElement("p", `${formatCount(counts.done ?? 0, "done note")}. Open and flagged notes are not exported.`),
      renderLinks("queue"),
      earlierCount && [
        createElement("p", `Including ${formatCount(earlierCount, "done note")} from earlier inputs:`),
        renderLinks("all"),
      ],
      createElement("small", "Both files contain patient data."),
    ),
  );
}
