// The details of the selected code or annotation. `view` is their NoteView.

const QUOTE_CONTEXT_LENGTH = 45;

/** Return the words of `span` among their neighbors. */
function renderQuote(text, span) {
  const [before, after] = text.findContext(span, QUOTE_CONTEXT_LENGTH);
  return createElement("span.quote", before, createElement("mark", text.slice(...span)), after);
}

function renderEvidence(code, view) {
  if (!code.evidence.length) return createElement("p.empty", "No evidence is given.");
  if (!view.text) return null;
  const renderSectionName = ([offset]) => {
    const section = view.record.sections?.findLast(({ span }) => span[0] <= offset && offset < span[1]);
    return section && createElement("small", formatName(section.name));
  };
  const items = code.evidence.map((span, index) =>
    createElement(
      "li",
      createElement(
        "button",
        { onclick: () => view.scrollToHighlight(index) },
        renderSectionName(span),
        renderQuote(view.text, span),
      ),
      view.editor?.renderEvidenceControl(code, span),
    ),
  );
  return createElement("ul.evidence", { ariaLabel: "evidence" }, items);
}

function renderCodeDetails(code, view) {
  const isAssigned = view.codes.includes(code) && code.decision !== "added";
  return [
    renderEvidence(code, view),
    renderDefinitions({
      [isAssigned ? "Reason" : "Why dropped"]: code.reason,
      Assumed: code.assumed?.join(", "),
      Replaces: code.replaces,
      Confidence: formatScore(code.score),
      Section: view.text ? null : formatName(code.section),
      Source: [code.system, code.edition, code.source].filter(Boolean).join(" · "),
    }),
  ];
}

function renderAnnotationDetails(annotation, view) {
  const [{ record }, { text }] = [annotation, view];
  const cues = annotation.cues.map((cue) => (text ? `${text.quoteSpans([cue.span])} (${cue.effect})` : cue.effect));
  const features = annotation.features.map(([name, value]) => [formatName(name), [value].flat().join(", ")]);
  const references = Map.groupBy(annotation.references, ([name]) => formatName(name))
    .entries()
    .map(([name, pairs]) => [name, pairs.map(([, target]) => view.formatReference(target)).join(", ")]);
  const relations = view.getRelations(annotation).map((relation) => createElement("p", view.formatRelation(relation)));
  const supportedCodes = annotation.getSupportedCodes(view.codes).map(({ code }) => code);
  return renderDefinitions({
    Words: annotation.isRelation ? null : text?.quoteSpans(annotation.spans),
    Type: record.type,
    Concept: record.concept ?? (annotation.isMention ? "none" : null),
    Label: record.label,
    ...Object.fromEntries([...features, ...references]),
    Relations: relations.length ? createElement("div", relations) : null,
    Assertion: annotation.assertionNames.join(", "),
    Cue: cues.join(", "),
    "Not assessed": record.unlabelled?.join(", "),
    Section: formatName(record.section),
    Supports: supportedCodes.join(", "),
    "Found by": annotation.isMention ? [record.source, formatScore(record.score)].filter(Boolean).join(" · ") : null,
  });
}
