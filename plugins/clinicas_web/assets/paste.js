// The server's page: paste a note, and see it annotated.

// Disable autocomplete and spellcheck, so that the browser neither stores nor uploads the note.
const textArea = createElement("textarea", {
  ariaLabel: "note",
  placeholder: "Paste a note here.",
  autocomplete: "off",
  spellcheck: false,
  oninput: () => showMessage("Annotate the text to see its mentions and codes. The note is not stored."),
  onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && annotateNote(),
});
const button = createElement("button.button.primary", { onclick: annotateNote }, "Annotate");
const viewContainer = createElement("div.view");

function showMessage(message) {
  viewContainer.replaceChildren(createElement("p.empty", message));
}

async function annotateNote() {
  const text = textArea.value;
  showMessage("Annotating…");
  const record = await requestJson("annotate", { text }).catch((error) => ({ error: error.message }));
  if (text === textArea.value) viewContainer.replaceChildren(new NoteView(record).element);
}

const form = createElement(
  "div.entry-form",
  textArea,
  createElement("div", button, createElement("small", "Ctrl + Enter")),
);
document.body.append(renderHeader(), createElement("main", form, viewContainer));
textArea.oninput();
textArea.focus();
