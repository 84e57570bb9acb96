// The edits that a reviewer makes to one note. Each is shown at once, and passed to `onChange` to be saved.

const ASSERTION_TOGGLES = [
  { label: "Negated", name: "negated" },
  { label: "Uncertain", name: "uncertain" },
  { label: "Past", name: "historical" },
  { label: "Conditional", name: "conditional" },
  { label: "Generic", name: "generic" },
  { label: "Family", name: "subject", value: "family" },
  { label: "Other person", name: "subject", value: "other" },
];

const isToggleSet = (mention, { name, value = true }) => mention[name] === value;
const getSelectionKey = ({ code, spans, original_spans: originalSpans }) => code ?? (originalSpans ?? spans)?.join();

class NoteEditor {
  /** `note` is the response of the server. `container` receives its view. */
  constructor(note, container, search, onChange) {
    Object.assign(this, { note, record: note.record, container, search, onChange });
    this.controls = new EditorControls(this);
    this.#renderView();
  }

  get selectedCode() {
    return this.view.selectedItem instanceof AnnotationModel ? null : this.view.selectedItem;
  }

  get selectedMention() {
    return this.view.selectedItem?.isMention ? this.view.selectedItem.record : null;
  }

  /** Identifies the selected code or mention in any revision of the note. */
  get selectionKey() {
    return getSelectionKey(this.selectedCode ?? this.selectedMention ?? {});
  }

  restoreSelection(selectionKey) {
    const { codes, mentions } = this.record;
    const item = [...codes, ...mentions].find((other) => getSelectionKey(other) === selectionKey);
    if (item) this.selectItem(item);
  }

  #renderView() {
    this.view = new NoteView(this.record, { search: this.search, editor: this.controls });
    this.container.replaceChildren(this.view.element);
  }

  /** Select `item`, a code or the record of a mention, and move the focus to it or else to the text. */
  selectItem(item, focus = true) {
    this.view.selectItem(this.view.annotations.find(({ record }) => record === item) ?? item, { focus });
    if (focus && !this.view.selectedItem) this.view.body.focus({ preventScroll: true });
  }

  selectFirstCode(focus) {
    this.selectItem(this.record.codes.find(({ decision }) => decision === "pending") ?? this.record.codes[0], focus);
  }

  #commit(action, item = this.selectedCode ?? this.selectedMention) {
    const { selectionKey } = this;
    const offsets = [this.view.body.scrollTop, this.view.panel.scrollTop];
    this.#renderView();
    [this.view.body.scrollTop, this.view.panel.scrollTop] = offsets;
    this.selectItem(item);
    this.onChange(action, selectionKey);
  }

  /** Return the spans that are selected with the mouse, or null. */
  #getSelectedSpans() {
    const span = getSelectedSpan(this.view.body);
    return span && [span];
  }

  #getWords(spans) {
    return spans.map((span) => this.view.text.slice(...span)).join(" ");
  }

  #findNextPendingCode(code) {
    const { codes } = this.record;
    const index = codes.indexOf(code);
    return [...codes.slice(index), ...codes].find(({ decision }) => decision === "pending") ?? code;
  }

  /** Insert `code` at `index`. If the note has that code already, it is restored and gains the evidence. */
  #insertCode(code, index = this.record.codes.length) {
    const { codes } = this.record;
    const existing = codes.find((other) => other.code === code.code);
    if (!existing) {
      codes.splice(index, 0, { ...code, decision: "added" });
      return codes[index];
    }
    if (existing.decision !== "added") existing.decision = "accepted";
    this.#addEvidenceSpans(existing, code.evidence);
    return existing;
  }

  #addEvidenceSpans(code, spans) {
    const newSpans = spans.filter((span) => !code.evidence.some((other) => isSameSpan(other, span)));
    code.evidence = [...code.evidence, ...newSpans].sort((a, b) => a[0] - b[0]);
  }

  /** Evidence is stored only with a decision, so changing that of a pending code accepts it. */
  #commitEvidence(code, action) {
    if (code.decision === "pending") code.decision = "accepted";
    this.#commit(action, code);
  }

  acceptCode(code) {
    if (["accepted", "added"].includes(code.decision)) return this.selectItem(this.#findNextPendingCode(code));
    const isCandidate = !this.record.codes.includes(code);
    if (isCandidate) return this.#commit(`Add ${code.code}`, this.#insertCode(code));
    code.decision = "accepted";
    this.#commit(`Accept ${code.code}`, this.#findNextPendingCode(code));
  }

  rejectCode(code) {
    const { codes } = this.record;
    if (!codes.includes(code) || isRejected(code)) return;
    if (code.decision === "added") {
      const index = codes.indexOf(code);
      codes.splice(index, 1);
      return this.#commit(`Remove ${code.code}`, codes[index] ?? codes.at(-1) ?? null);
    }
    code.decision = "rejected";
    this.#commit(`Reject ${code.code}`, this.#findNextPendingCode(code));
  }

  async replaceCode(code) {
    const { codes } = this.record;
    const parentCode = code.code.length > 3 ? code.code.slice(0, -1).replace(/\.?X*$/, "") : code.code;
    const chosen = await pickCode(`Replace ${formatCode(code)}`, this.note.key, parentCode);
    if (!chosen || chosen.code === code.code) return;
    const index = codes.includes(code) ? codes.indexOf(code) : codes.length;
    if (code.decision === "added") codes.splice(index, 1);
    else if (codes.includes(code)) code.decision = "rejected";
    const replacement = this.#insertCode({ ...chosen, evidence: code.evidence, replaces: code.code }, index);
    this.#commit(`Replace ${code.code} with ${chosen.code}`, replacement);
  }

  /** The evidence is the selected text or the selected mention, or else is chosen after the code. */
  async addCode() {
    let evidence = this.#getSelectedSpans() ?? this.selectedMention?.spans;
    const chosen = await pickCode("Add a code", this.note.key, evidence ? this.#getWords(evidence) : "");
    if (!chosen) return;
    evidence ??= this.view.text ? await this.#pickEvidence(chosen, "Add the code without evidence") : [];
    if (evidence) this.#commit(`Add ${chosen.code}`, this.#insertCode({ ...chosen, evidence }));
  }

  /** The mentions that share the most words with the title of `code` are suggested first. */
  #pickEvidence(code, skipLabel = null) {
    const getStems = (text) => new Set(text.toLowerCase().match(/(?<!\p{L})\p{L}{4}/gu));
    const titleStems = getStems(code.description ?? "");
    const score = ({ concept, record }) =>
      getStems(`${concept} ${record.text}`).intersection(titleStems).size + (record.affirmed ? 0.5 : 0);
    const annotations = this.view.annotations.filter(({ isRelation, record }) => !isRelation && !isRejected(record));
    const suggestions = annotations.sort((a, b) => score(b) - score(a)).map(({ spans }) => spans);
    return pickSpans(`Evidence for ${formatCode(code)}`, this.view.text, { suggestions, skipLabel });
  }

  async addEvidence(code) {
    if (!this.record.codes.includes(code) || !this.view.text) return;
    const spans = this.#getSelectedSpans() ?? (await this.#pickEvidence(code));
    if (!spans) return;
    this.#addEvidenceSpans(code, spans);
    this.#commitEvidence(code, `Add evidence to ${code.code}`);
  }

  removeEvidence(code, span) {
    code.evidence = code.evidence.filter((other) => other !== span);
    this.#commitEvidence(code, `Remove evidence from ${code.code}`);
  }

  /** Move `code` by `step` positions, or to the top if `step` is -Infinity. */
  moveCode(code, step) {
    const { codes } = this.record;
    const index = codes.indexOf(code);
    const newIndex = Math.max(0, index + step);
    if (index < 0 || newIndex === index || newIndex >= codes.length) return;
    codes.splice(newIndex, 0, ...codes.splice(index, 1));
    this.#commit(`Move ${code.code} to position ${newIndex + 1}`, code);
  }

  #commitMention(mention, action) {
    const isNegative = mention.negated || mention.uncertain || mention.conditional || mention.generic;
    mention.affirmed = mention.subject === "patient" && !isNegative;
    mention.text = this.#getWords(mention.spans);
    if (mention.decision !== "added") mention.decision = "corrected";
    this.record.mentions.sort((a, b) => a.spans[0][0] - b.spans[0][0]);
    this.#commit(`${action} “${mention.text.slice(0, 80)}”`, mention);
  }

  toggleAssertion(mention, toggle) {
    const wasSet = isToggleSet(mention, toggle);
    mention[toggle.name] = toggle.value ? (wasSet ? "patient" : toggle.value) : !wasSet;
    mention.unlabelled = [];
    this.#commitMention(mention, `${wasSet ? "Clear" : "Set"} ${toggle.label.toLowerCase()} on`);
  }

  #findMention(spans) {
    return this.record.mentions.find((mention) => String(mention.spans) === String(spans));
  }

  async editSpan(mention) {
    const options = { query: this.#getWords(mention.spans), near: mention.spans[0][0] };
    const spans = this.#getSelectedSpans() ?? (await pickSpans("Change the mention’s words", this.view.text, options));
    if (!spans) return;
    if (this.#findMention(spans)) return this.selectItem(this.#findMention(spans));
    mention.original_spans ??= mention.spans;
    mention.spans = spans;
    this.#commitMention(mention, "Change a span to");
  }

  async addMention() {
    const spans =
      this.view.text && (this.#getSelectedSpans() ?? (await pickSpans("Add a mention", this.view.text, {})));
    if (!spans) return;
    const existing = this.#findMention(spans);
    if (existing) return isRejected(existing) ? this.restoreMention(existing) : this.selectItem(existing);
    const mention = { spans, decision: "added", subject: "patient" };
    this.record.mentions.push(mention);
    this.#commitMention(mention, "Add the mention");
  }

  removeMention(mention) {
    if (isRejected(mention)) return;
    mention.decision = "rejected";
    this.#commit(`Remove the mention “${mention.text.slice(0, 80)}”`, mention);
  }

  restoreMention(mention) {
    if (isRejected(mention)) this.#commitMention(mention, "Restore the mention");
  }

  /** Accept everything that is pending. The view is not updated, because the caller opens another note. */
  markDone() {
    const pendingItems = [...this.record.codes, ...this.record.mentions].filter((item) => item.decision === "pending");
    if (this.record.status === "done" && !pendingItems.length) return;
    for (const item of pendingItems) item.decision = "accepted";
    this.record.status = "done";
    this.onChange("Mark as done");
  }

  /** Resolve to false if the reviewer cancels. The view is not updated. */
  async flagNote() {
    const comment = await promptForComment(this.record.comment);
    if (comment === null) return false;
    Object.assign(this.record, { status: "flagged", comment: comment.trim() });
    this.onChange("Flag");
    return true;
  }

  reopenNote() {
    if (this.record.status === "open") return;
    this.record.status = "open";
    this.#commit("Reopen");
  }
}
