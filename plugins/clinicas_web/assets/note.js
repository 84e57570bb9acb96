// One note, with a panel of its codes and annotations. A selection in either is highlighted in both.

class NoteView {
  /** For each code or annotation, in panel order: its row, the marks to highlight, and its details renderer. */
  #selectables = new Map();
  #marks = [];
  #tabStop = null;
  #highlightIndex = 0;
  #relationLinks = null;
  selectedItem = null;

  /** `editor`, a NoteEditor, adds its controls. Without one, the view is read-only. */
  constructor(record, { search = new Search(), editor = null } = {}) {
    this.record = record;
    this.editor = editor;
    this.text = hasValue(record.text) ? new NoteText(record.text) : null;
    this.annotations = getAnnotations(record);
    this.codes = record.codes ?? [];
    this.candidates = (record.candidates ?? []).filter(({ code }) => this.codes.every((other) => other.code !== code));
    this.candidates.sort((a, b) => b.score - a.score);
    this.panel = record.error && !this.text ? null : this.#renderPanel();
    this.body = this.#renderBody(search);
    this.element = createElement(
      "div.note",
      createElement("article", this.#renderHeading(), this.#renderFailure(), this.body, this.#renderLegend()),
      this.panel && createElement("div.panel-column", this.panel, editor?.renderFooter()),
    );
    this.#setTabStop(this.#selectables.values().next().value?.button);
  }

  /** Highlight the evidence of a code, or the fragments and cues of an annotation, and expand its details. */
  selectItem(item, { focus = false } = {}) {
    this.#setHighlight(false);
    this.selectedItem = this.#selectables.has(item) ? item : null;
    this.#setHighlight(true);
    if (!this.selectedItem) return;
    const { button, row } = this.#selectables.get(item);
    this.#setTabStop(button);
    if (focus) button.focus({ preventScroll: true });
    this.scrollToHighlight(0);
    for (const element of [row.lastChild, button]) element.scrollIntoView({ block: "nearest" });
  }

  moveSelection(step) {
    const items = [...this.#selectables.keys()];
    const focusedIndex = items.findIndex((item) => this.#selectables.get(item).button === document.activeElement);
    const index = this.selectedItem ? items.indexOf(this.selectedItem) + step : Math.max(focusedIndex, 0);
    if (items[index]) this.selectItem(items[index], { focus: true });
  }

  /** Select the first item of the next (`step` is 1) or previous (-1) section of the panel. */
  moveToSection(step) {
    const sections = [...Map.groupBy(this.#selectables, ([, { row }]) => row.parentNode).values()];
    const index = sections.findIndex((entries) => entries.some(([item]) => item === this.selectedItem));
    const [item] = sections[index < 0 ? 0 : index + step]?.[0] ?? [];
    if (item) this.selectItem(item, { focus: true });
  }

  scrollToNextEvidence() {
    const count = this.selectedItem?.evidence?.length;
    if (count) this.scrollToHighlight((this.#highlightIndex + 1) % count);
  }

  scrollToHighlight(index) {
    this.#highlightIndex = index;
    const element = this.#selectables.get(this.selectedItem).highlights[index]?.elements?.[0];
    if (!element) return;
    const [bounds, { top, bottom }] = [this.body.getBoundingClientRect(), element.getBoundingClientRect()];
    if (top < bounds.top || bottom > bounds.bottom) this.body.scrollTop += top - bounds.top - bounds.height / 3;
  }

  /** Select the first annotation that `search` and `predicate` match, or else scroll to the matching text. */
  showSearchResult(search, predicate) {
    this.element.querySelector(".match")?.scrollIntoView({ block: "nearest" });
    this.selectItem(search.filterAnnotations(this.record, this.annotations).find(predicate));
  }

  getRelations(annotation) {
    this.#relationLinks ??= Map.groupBy(
      this.annotations
        .filter(({ isRelation }) => isRelation)
        .flatMap((relation) => relation.references.map(([, target]) => ({ relation, target }))),
      ({ target }) => getReferenceKey(target),
    );
    return (this.#relationLinks.get(annotation.referenceKey) ?? []).map(({ relation }) => relation);
  }

  formatReference(target) {
    return target.text ?? this.annotations.find((annotation) => annotation.isTarget(target))?.concept ?? target.type;
  }

  formatRelation({ references, featureSummary }) {
    const [head, ...tails] = references.map(([, target]) => this.formatReference(target));
    return `${head} → ${featureSummary && `${featureSummary}: `}${tails.join(", ")}`;
  }

  /** The panel is one tab stop, so that Tab leaves it at once. The arrow keys move within it. */
  #setTabStop(button) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    if (button) button.tabIndex = 0;
    this.#tabStop = button;
  }

  #handleKey(event) {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
    if (step) this.moveSelection(step);
    else if (event.key === "Escape") this.selectItem(null);
    else return;
    event.preventDefault();
  }

  #setHighlight(enabled) {
    if (!this.selectedItem) return;
    const { row, button, highlights, renderDetails } = this.#selectables.get(this.selectedItem);
    for (const mark of highlights)
      for (const element of mark.elements ?? []) element.classList.toggle(mark.highlightClass, enabled);
    button.ariaExpanded = enabled;
    if (enabled) return row.append(createElement("div.details", renderDetails()));
    if (row.lastChild.contains(document.activeElement)) button.focus({ preventScroll: true });
    row.lastChild.remove();
  }

  /** Select the item after the current selection in `items`, or nothing after the last. */
  #selectNext(items) {
    this.selectItem(items[items.indexOf(this.selectedItem) + 1], { focus: true });
  }

  #addMark(span, properties) {
    const mark = { span, ...properties };
    this.#marks.push(mark);
    return mark;
  }

  #renderHeading() {
    const { id, meta } = this.record;
    const pairs = Object.entries(meta ?? {}).filter(([, value]) => hasValue(value));
    const summary = pairs.map(([name, value]) => `${name}: ${formatValue(value)}`).join(" · ");
    return createElement(
      "header",
      createElement("div.note-title", createElement("h2", id || "Note"), this.editor?.renderHeadingControls()),
      summary && createElement("details", createElement("summary", summary), renderDefinitions(meta)),
      this.editor?.renderNotices(),
    );
  }

  #renderFailure() {
    const { error, origin } = this.record;
    const details = renderDefinitions({ Cause: error, Input: origin });
    return error && createElement("div.failure", createElement("b", "This document failed."), details);
  }

  #renderBody(search) {
    const { error, text, sections = [], columns = [] } = this.record;
    if (!this.text)
      return createElement("p.empty", !error && (text === "" ? "The note is empty." : "The note’s text was left out."));
    for (const { span, body } of sections) this.#addMark([span[0], span[0] + body], { style: "heading" });
    for (const { span, name } of columns) this.#addMark(span, { caption: formatName(name) });
    const subtypeSpans = this.annotations.filter((item) => search.matchesConcept(item)).flatMap(({ spans }) => spans);
    for (const span of search.pattern ? [...this.text.findSpans(search.pattern), ...subtypeSpans] : [])
      this.#addMark(span, { style: "match" });
    const properties = { tabIndex: 0, role: "region", ariaLabel: "note text" };
    return Object.assign(renderMarkedText(this.text, this.#marks), properties);
  }

  #renderLegend() {
    const used = [...ASSERTIONS, { name: "custom", heading: "Other types" }].filter(({ name }) =>
      this.annotations.some((annotation) => annotation.style === name),
    );
    if (!this.text || !used.length) return null;
    return createElement(
      "footer.legend",
      used.map(({ name, heading }) => createElement(`span.mention.${name}`, heading)),
      createElement("span.highlight", "Selected"),
      createElement("span.cue.highlight-cue", "Cue"),
    );
  }

  #renderPanel() {
    const codeRows = this.codes.map((code) => this.#renderCodeRow(code, false));
    const candidateRows = this.candidates.map((code) => this.#renderCodeRow(code, true));
    const { mentions = [], others = [] } = Object.groupBy(this.annotations, ({ isMention }) =>
      isMention ? "mentions" : "others",
    );
    const mentionGroups = [...ASSERTIONS, { name: "removed", heading: "Removed" }].map(({ name, heading }) => {
      const rows = this.#renderAnnotationRows(mentions.filter(({ style }) => style === name));
      return this.#renderGroup(heading, `${name}.chips`, rows);
    });
    // Types with more features come first, so that their order is the same in every note.
    const getRank = ({ isRelation, record }) => (isRelation ? -1 : Object.keys(record.features ?? {}).length);
    const typeGroups = [...Map.groupBy(others, ({ typeName }) => typeName)]
      .sort(([, [first]], [, [second]]) => getRank(second) - getRank(first))
      .map(([name, items]) => this.#renderGroup(formatTypeName(name), "custom", this.#renderAnnotationRows(items)));
    return createElement(
      "section.panel",
      { ariaLabel: "codes and annotations", onkeydown: (event) => this.#handleKey(event) },
      this.#renderGroup("Codes", "codes", codeRows) ||
        createElement("section", createElement("h3", "Codes"), createElement("p.empty", "None assigned.")),
      this.editor?.renderAddButtons(),
      this.#renderGroup("Considered, not coded", "candidates", candidateRows),
      mentionGroups,
      typeGroups,
      this.editor?.renderHistory(),
    );
  }

  #renderGroup(heading, name, rows) {
    const title = createElement("h3", heading, createElement("small", formatNumber(rows.length)));
    return rows.length && createElement(`section.of-${name}`, title, rows);
  }

  #renderRow(items, label, controls = null) {
    const properties = { ariaExpanded: false, tabIndex: -1, onclick: () => this.#selectNext(items) };
    const button = createElement("button.label", properties, label);
    return { button, row: createElement("div.row", button, controls) };
  }

  #renderCodeRow(code, isCandidate) {
    const subtitle = isCandidate
      ? createElement("small.reason", { title: code.reason ?? "" }, code.reason)
      : this.editor?.renderBadges(code, this);
    const label = [
      createElement("code", code.code),
      createElement("span.title", createElement("span", code.description), subtitle),
      !isCandidate && createElement(code.score < 0.5 ? "small.score.low" : "small.score", formatScore(code.score)),
    ];
    const { row, button } = this.#renderRow([code], label, this.editor?.renderQuickControls(code, isCandidate));
    if (code.decision) row.dataset.decision = code.decision;
    const tag = !isCandidate && !isRejected(code) && code.code;
    const onTagClick = () => this.selectItem(code, { focus: true });
    const highlights = code.evidence.map((span) =>
      this.#addMark(span, { highlightClass: "highlight", tag, tagStyle: "code-tag", onTagClick }),
    );
    const renderDetails = () => [renderCodeDetails(code, this), this.editor?.renderCodeControls(code, isCandidate)];
    this.#selectables.set(code, { row, button, highlights, renderDetails });
    return row;
  }

  /** Return one row for each set of annotations that would have the same label. */
  #renderAnnotationRows(annotations) {
    const groups = Map.groupBy(annotations, (item) => [this.#formatTitle(item), item.featureSummary, item.tags].join());
    return Array.from(groups.values(), (duplicates) => this.#renderAnnotationRow(duplicates));
  }

  #formatTitle(annotation) {
    return annotation.isRelation ? this.formatRelation(annotation) : annotation.concept;
  }

  #renderAnnotationRow(annotations) {
    const [first] = annotations;
    const badges = [
      !first.isRelation && first.featureSummary,
      ...first.tags.slice(first.isMention ? 1 : 0),
      annotations.length > 1 && `×${formatNumber(annotations.length)}`,
      annotations.some(({ record }) => ["corrected", "added"].includes(record.decision)) && "edited",
    ].filter(Boolean);
    const { row, button } = this.#renderRow(annotations, [
      createElement(first.isRelation ? "span" : `span.mention.${first.style}`, this.#formatTitle(first)),
      badges.length && createElement("small", badges.join(" · ")),
    ]);
    for (const annotation of annotations) {
      const renderDetails = () => [
        renderAnnotationDetails(annotation, this),
        annotation.isMention && this.editor?.renderMentionControls(annotation.record),
      ];
      const highlights = [...this.#addAnnotationMarks(annotation), ...this.#addReferenceMarks(annotation)];
      this.#selectables.set(annotation, { row, button, highlights, renderDetails });
    }
    return row;
  }

  #addReferenceMarks(annotation) {
    const targets = [annotation, ...this.getRelations(annotation)].flatMap(({ references }) => references);
    const highlightClass = annotation.isRelation ? "highlight" : "highlight-related";
    return targets
      .filter(([, target]) => !annotation.isTarget(target))
      .flatMap(([, target]) => target.spans.map((span) => this.#addMark(span, { highlightClass })));
  }

  #addAnnotationMarks(annotation) {
    if (annotation.isRelation) return [];
    const { spans, tags, cues } = annotation;
    const onclick = (marks) => this.#selectNext(marks.map((mark) => mark.annotation).filter(Boolean));
    const onTagClick = () => this.#selectNext([annotation]);
    // A site inside a mention would repeat the mention's tag in the middle of its words.
    const repeatsTag = (other) => other.isMention && other.style === annotation.style && other.overlaps(spans);
    const hasTag =
      !isRejected(annotation.record) && (annotation.isMention || !tags.length || !this.annotations.some(repeatsTag));
    const fragments = spans.map((span, index) => {
      const position = spans.length > 1 ? [`${index + 1}/${spans.length}`] : [];
      const labels = [...position, ...(index === spans.length - 1 ? tags : [])];
      const [style, tag] = [`mention ${annotation.style}`, hasTag && labels.join(" · ")];
      const isSecondary = !annotation.isMention;
      return this.#addMark(span, {
        style,
        highlightClass: "highlight",
        tag,
        isSecondary,
        annotation,
        onclick,
        onTagClick,
      });
    });
    const links = spans
      .slice(1)
      .map(([begin], index) =>
        this.#addMark([spans[index][1], begin], { style: "link", highlightClass: "highlight-link" }),
      );
    const cueMarks = cues.map((cue) => this.#addMark(cue.span, { style: "cue", highlightClass: "highlight-cue" }));
    return [...fragments, ...links, ...cueMarks];
  }
}
