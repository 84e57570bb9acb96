// The commands of the review app, by key.

/** Return a command that applies `onCode` or `onMention` to the editor's selection. */
const applyToSelection = (onCode, onMention) => (editor) => {
  if (editor.selectedCode) return onCode?.(editor, editor.selectedCode);
  if (editor.selectedMention) return onMention?.(editor, editor.selectedMention);
};

function finishNote(editor) {
  editor.markDone();
  return app.openNextOpenNote();
}

/** `edit` receives the NoteEditor, and is skipped while a note loads. `run` receives the ReviewApp. */
const COMMAND_GROUPS = {
  Navigate: {
    j: { label: "Next code or mention (or ↓)", edit: (editor) => editor.view.moveSelection(1), repeats: true },
    k: { label: "Previous code or mention (or ↑)", edit: (editor) => editor.view.moveSelection(-1), repeats: true },
    l: { label: "Next section of the panel", edit: (editor) => editor.view.moveToSection(1), repeats: true },
    h: { label: "Previous section of the panel", edit: (editor) => editor.view.moveToSection(-1), repeats: true },
    v: { label: "Scroll to the code’s next evidence", edit: (editor) => editor.view.scrollToNextEvidence() },
    n: { label: "Next note", run: (app) => app.openAdjacentNote(1), repeats: true },
    p: { label: "Previous note", run: (app) => app.openAdjacentNote(-1), repeats: true },
    "/": { label: "Search the queue", run: (app) => app.focusSearch() },
    "?": { label: "Show the shortcuts", run: () => showShortcuts() },
  },
  "Selected code or mention": {
    a: {
      label: "Accept the code, or restore the mention",
      edit: applyToSelection(
        (editor, code) => editor.acceptCode(code),
        (editor, mention) => editor.restoreMention(mention),
      ),
    },
    x: {
      label: "Reject the code, or remove the mention",
      edit: applyToSelection(
        (editor, code) => editor.rejectCode(code),
        (editor, mention) => editor.removeMention(mention),
      ),
    },
    r: { label: "Replace the code", edit: applyToSelection((editor, code) => editor.replaceCode(code)) },
    e: {
      label: "Add evidence, or change the mention’s words",
      edit: applyToSelection(
        (editor, code) => editor.addEvidence(code),
        (editor, mention) => editor.editSpan(mention),
      ),
    },
    K: { label: "Move the code up (or Shift+↑)", edit: applyToSelection((editor, code) => editor.moveCode(code, -1)) },
    J: { label: "Move the code down (or Shift+↓)", edit: applyToSelection((editor, code) => editor.moveCode(code, 1)) },
    t: {
      label: "Make it the primary code",
      edit: applyToSelection((editor, code) => editor.moveCode(code, -Infinity)),
    },
  },
  "Assertion of the selected mention": Object.fromEntries(
    ASSERTION_TOGGLES.map((toggle, index) => [
      index + 1,
      { label: toggle.label, edit: applyToSelection(null, (editor, item) => editor.toggleAssertion(item, toggle)) },
    ]),
  ),
  Note: {
    c: { label: "Add a code, for the selected text or mention", edit: (editor) => editor.addCode() },
    m: { label: "Add a mention", edit: (editor) => editor.addMention() },
    d: { label: "Accept the rest, finish, and open the next", edit: finishNote },
    f: { label: "Flag with a comment", edit: async (editor) => (await editor.flagNote()) && app.openNextOpenNote() },
    o: { label: "Reopen", edit: (editor) => editor.reopenNote() },
    u: { label: "Undo (or Ctrl+Z)", run: (app) => app.undoLastAction() },
  },
};
const COMMANDS = new Map(Object.values(COMMAND_GROUPS).flatMap(Object.entries));

function runCommand(key) {
  const { run, edit } = COMMANDS.get(key);
  if (run) return run(app);
  if (!app.isBusy && app.editor?.view.panel) return edit(app.editor);
}

function getCommandKey({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return key.toLowerCase() === "z" && !altKey && !shiftKey ? "u" : null;
  if (key.startsWith("Arrow")) return shiftKey ? { ArrowUp: "K", ArrowDown: "J" }[key] : null;
  return shiftKey ? key.toUpperCase() : key.toLowerCase(); // independent of Caps Lock
}

function handleShortcut(event) {
  if (!event.key || event.target.closest("dialog")) return;
  if (event.key === "Escape") app.banner.dismissErrors();
  if (event.defaultPrevented) return;
  if (event.key === "Escape") return app.returnToNote();
  // In a select, "d" must choose the option "Done", and not finish the note.
  if (event.target.closest("input, select, textarea")) return;
  const key = getCommandKey(event);
  if (!COMMANDS.has(key)) return;
  event.preventDefault();
  // A held key must not decide on codes or notes that the reviewer has not seen.
  if (!event.repeat || COMMANDS.get(key).repeats) runCommand(key);
}

function showShortcuts() {
  const renderRow = ([key, { label }]) => [createElement("dt", createElement("kbd", key)), createElement("dd", label)];
  const groups = Object.entries(COMMAND_GROUPS).map(([title, commands]) =>
    createElement("section", createElement("h3", title), createElement("dl", Object.entries(commands).map(renderRow))),
  );
  return showDialog("Keyboard shortcuts", () => createElement("div.dialog-body.shortcuts", { tabIndex: 0 }, groups));
}
