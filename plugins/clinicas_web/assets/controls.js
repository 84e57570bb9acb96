// The controls that a NoteEditor adds to its NoteView. Those with a shortcut run the command of that key.

const STATUS_LABELS = { open: "Open", flagged: "Flagged", done: "Done" };

function renderCommandButton(label, key, properties = {}) {
  // The second click of a double click would apply to the next note.
  const onclick = (event) => event.detail < 2 && runCommand(key);
  const onmousedown = (event) => event.preventDefault(); // retains the selected text
  return renderButton(label, key, onclick, { onmousedown, ...properties });
}

class EditorControls {
  constructor(editor) {
    this.editor = editor;
    this.record = editor.record;
  }

  renderHeadingControls() {
    const { status } = this.record;
    return [
      createElement(`span.badge.${status}`, STATUS_LABELS[status]),
      createElement(
        "div.actions",
        status !== "open" && renderCommandButton("Reopen", "o"),
        renderButton("‹", "p", () => runCommand("p"), { ariaLabel: "Previous note" }),
        renderButton("›", "n", () => runCommand("n"), { ariaLabel: "Next note" }),
      ),
    ];
  }

  renderNotices() {
    const { text_changed: textChanged, in_queue: inQueue } = this.editor.note;
    const notices = [
      this.record.comment && `Comment: ${this.record.comment}`,
      textChanged && "A different text with this id was reviewed earlier. Those decisions do not apply here.",
      !inQueue && "This note is from an earlier input, and is not in the queue.",
    ];
    return notices.map((notice) => notice && createElement("p.notice", notice));
  }

  renderBadges(code, view) {
    const mentions = view.annotations.filter((item) => item.isMention && item.isEvidenceFor(code));
    const isDenied = ({ record }) => isRejected(record) || (record.decision === "corrected" && !record.affirmed);
    const isUnsupported = !isRejected(code) && mentions.length > 0 && mentions.every(isDenied);
    const badges = [
      code === this.record.codes.find((other) => !isRejected(other)) && ["primary-code", "Primary"],
      code.decision === "added" && ["done", code.replaces ? `Replaces ${code.replaces}` : "Added"],
      code.decision === "pending" && this.record.status === "done" && ["flagged", "Suggested since the review"],
      code.withdrawn && ["open", "No longer suggested"],
      isUnsupported && ["flagged", "Evidence is not affirmed"],
    ];
    const elements = badges.filter(Boolean).map(([style, label]) => createElement(`span.badge.${style}`, label));
    return createElement("span.badges", elements);
  }

  renderQuickControls(code, isCandidate) {
    const renderControl = (style, symbol, verb, ariaPressed, onclick) => {
      const label = `${verb} ${code.code}`;
      return createElement(
        `button.${style}`,
        { ariaLabel: label, title: label, ariaPressed, tabIndex: -1, onclick },
        symbol,
      );
    };
    const [accept, reject] = [() => this.editor.acceptCode(code), () => this.editor.rejectCode(code)];
    const controls = isCandidate
      ? renderControl("accept", "+", "Add", null, accept)
      : [
          renderControl("accept", "✓", "Accept", ["accepted", "added"].includes(code.decision), accept),
          renderControl("reject", "✕", "Reject", isRejected(code), reject),
        ];
    return createElement("div.quick-controls", controls);
  }

  renderEvidenceControl(code, span) {
    const properties = { ariaLabel: "Remove this evidence", onclick: () => this.editor.removeEvidence(code, span) };
    return this.record.codes.includes(code) && createElement("button.remove", properties, "✕");
  }

  renderCodeControls(code, isCandidate) {
    const moveControls = [
      renderCommandButton("↑", "K", { ariaLabel: "Move up" }),
      renderCommandButton("↓", "J", { ariaLabel: "Move down" }),
    ];
    return createElement(
      "div.actions",
      isCandidate
        ? [renderCommandButton("Add", "a"), renderCommandButton("Add a related code", "r")]
        : [renderCommandButton("Replace", "r"), renderCommandButton("Add evidence", "e"), moveControls],
    );
  }

  renderMentionControls(mention) {
    if (isRejected(mention)) return createElement("div.actions", renderCommandButton("Restore", "a"));
    const toggles = ASSERTION_TOGGLES.map((toggle, index) =>
      renderCommandButton(toggle.label, String(index + 1), { ariaPressed: isToggleSet(mention, toggle) }),
    );
    return [
      createElement("div.actions", { role: "group", ariaLabel: "assertion" }, toggles),
      createElement(
        "div.actions",
        renderCommandButton("Code it", "c"),
        renderCommandButton("Change words", "e"),
        renderCommandButton("Remove", "x"),
      ),
    ];
  }

  renderAddButtons() {
    const buttons = [renderCommandButton("Add a code", "c"), renderCommandButton("Add a mention", "m")];
    return createElement("div.actions.add-buttons", buttons);
  }

  /** The entries are rendered on demand, because they arrive after the edit that they record. */
  renderHistory() {
    const list = createElement("ol");
    const renderEntry = ({ action, reviewer, time }) =>
      createElement("li", action, createElement("small", `${reviewer}, ${new Date(time).toLocaleString()}`));
    const ontoggle = () => {
      const entries = this.editor.note.history.map(renderEntry);
      list.replaceChildren(...(entries.length ? entries : [createElement("li", "No decisions yet.")]));
    };
    return createElement("details.history", { ontoggle }, createElement("summary", "History"), list);
  }

  renderFooter() {
    const pendingCount = this.record.codes.filter(({ decision }) => decision === "pending").length;
    return createElement(
      "div.actions.panel-footer",
      renderButton("Undo", "u", () => runCommand("u")),
      renderCommandButton("Flag", "f"),
      renderCommandButton(pendingCount ? `Accept ${pendingCount} and finish` : "Done", "d", { className: "primary" }),
    );
  }
}
