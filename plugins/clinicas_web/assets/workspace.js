// The layout and URL state that the report and the review app share: a list of notes beside the open note.

class Workspace {
  #wasTyping = false;

  /** `filters` maps URL parameters to their controls. */
  constructor(filters, list, headerControls = []) {
    this.filters = filters;
    this.view = createElement("div.view");
    const controls = Object.values(filters).map((control) => control.closest("label") ?? control);
    this.sidebar = createElement("nav", { ariaLabel: "documents" }, createElement("div.filters", controls), list);
    const onclick = () => this.setSidebarOpen(this.toggle.ariaExpanded !== "true");
    this.toggle = createElement("button.button.sidebar-toggle", { ariaExpanded: false, onclick }, "Notes");
    document.body.append(
      renderHeader(headerControls, this.toggle),
      createElement("main.columns", this.sidebar, this.view),
    );
  }

  /** On a narrow screen, the sidebar replaces the note while it is open. */
  setSidebarOpen(isOpen) {
    this.toggle.ariaExpanded = isOpen;
    document.body.classList.toggle("sidebar-open", isOpen);
  }

  showMessage(message) {
    this.view.replaceChildren(createElement("p.empty", message));
  }

  getFilterValues() {
    const getValue = (control) => (control.type === "checkbox" ? (control.checked ? "1" : "") : control.value);
    return Object.fromEntries(Object.entries(this.filters).map(([name, control]) => [name, getValue(control)]));
  }

  /** Set the filters from the URL, and return its note number or null. */
  readUrl() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    for (const [name, control] of Object.entries(this.filters)) {
      if (control.type === "checkbox") control.checked = parameters.has(name);
      else control.value = parameters.get(name) ?? "";
      if (control.selectedIndex < 0) control.selectedIndex = 0;
    }
    return Number(parameters.get("note")) || null;
  }

  /**
   * Store the state in the fragment, which is never sent to a server. `cause` is "url" if the state came from the URL,
   * and "typing" for a keystroke in the search box: consecutive keystrokes share one history entry.
   */
  writeUrl(note, cause) {
    const entries = Object.entries({ note, ...this.getFilterValues() }).filter(([, value]) => value);
    const hash = `#${new URLSearchParams(entries)}`;
    const shouldReplace = cause === "url" || (cause === "typing" && this.#wasTyping);
    this.#wasTyping = cause === "typing";
    if (hash !== location.hash) history[shouldReplace ? "replaceState" : "pushState"](null, "", hash);
  }
}
