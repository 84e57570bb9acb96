// One document, in a notebook.

document.body.append(createElement("main.view", new NoteView(readPageData()[0]).element));
