// View models and display labels for a record's mentions, other annotations and codes.

const ASSERTIONS = [
  { name: "affirmed", heading: "Present", matches: (record) => isAffirmed(record) && !record.historical },
  { name: "negated", heading: "Denied or absent", tag: "absent", matches: (record) => record.negated },
  { name: "family", heading: "In the family", tag: "family", matches: (record) => record.subject === "family" },
  { name: "other", heading: "In someone else", tag: "other person", matches: (record) => record.subject === "other" },
  { name: "uncertain", heading: "Uncertain", tag: "possible", matches: (record) => record.uncertain },
  { name: "conditional", heading: "Conditional", tag: "if", matches: (record) => record.conditional },
  { name: "generic", heading: "Named in general", tag: "in general", matches: (record) => record.generic },
  { name: "historical", heading: "In the past", tag: "past", matches: (record) => record.historical },
  { name: "unassessed", heading: "Not assessed", matches: (record) => record.affirmed && !isAffirmed(record) },
];

/** If neither the input nor a step evaluated negation, "affirmed" is only a default value. */
const isAffirmed = (record) => record.affirmed && !record.unlabelled?.includes("negated");
const isRejected = (record) => record.decision === "rejected";
const isReference = (value) => Boolean(value?.type && value.spans);
const getReferenceKey = ({ type, spans }) => `${type} ${spans}`;
const isSameSpan = (first, second) => first[0] === second[0] && first[1] === second[1];

const formatName = (name) => name?.replaceAll("_", " ");
const formatTypeName = (name) => name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
const formatCode = (code) => [code.code, code.description].filter(Boolean).join(" ");

function formatScore(score) {
  if (!hasValue(score)) return null;
  return score >= 0 && score <= 1 ? `${Math.round(100 * score)}%` : score.toFixed(2);
}

/** A mention, or an annotation of another type, which may have no assertion values. */
class AnnotationModel {
  constructor(record, isMention) {
    this.record = record;
    this.isMention = isMention;
    this.spans = record.spans;
    this.cues = record.cues ?? [];
    this.assertions = ASSERTIONS.filter((assertion) => assertion.matches(record));
    this.tags = this.assertions.map((assertion) => assertion.tag).filter(Boolean);
    this.style = isRejected(record) ? "removed" : isMention || this.tags.length ? this.assertions[0]?.name : "custom";
    this.typeName = record.type ?? "Mention";
    this.referenceKey = getReferenceKey({ type: this.typeName, spans: this.spans });
    const conceptName = "concept_name" in record ? record.concept_name : "concept" in record ? record.name : null;
    this.conceptKey = record.concept || conceptName || "";
    this.concept = conceptName ?? record.concept ?? record.text?.toLowerCase() ?? record.type ?? "No concept";

    const features = Object.entries(record.features ?? {}).filter(([, value]) => hasValue(value) && value !== false);
    const refersToAnnotations = ([, value]) => [value].flat().some(isReference);
    /** The [name, value] of each feature that is set and is not a reference. */
    this.features = features.filter((feature) => !refersToAnnotations(feature));
    /** The [name, target] of each reference. */
    this.references = features
      .filter(refersToAnnotations)
      .flatMap(([name, value]) => [value].flat().map((target) => [name, target]));
    /** A relation has no words of its own: its span only repeats that of an argument. */
    this.isRelation =
      this.references.length > 1 && this.references.some(([, target]) => isSameSpan(target.spans[0], this.spans[0]));
  }

  /** The assertion names. A historical disorder of the patient also counts as affirmed. */
  get assertionNames() {
    const names = this.assertions.map(({ name }) => name);
    return isAffirmed(this.record) && this.record.historical ? ["affirmed", ...names] : names;
  }

  /** The values of the features, without those that repeat the concept's name or name the step. */
  get featureSummary() {
    const concept = this.concept.toLowerCase();
    return this.features
      .filter(([name, value]) => name !== "source" && !Array.isArray(value) && String(value).toLowerCase() !== concept)
      .map(([name, value]) =>
        typeof value === "string" ? value : `${formatName(name)} ${value === true ? "" : value}`,
      )
      .map((text) => text.trim())
      .join(" · ");
  }

  isTarget(reference) {
    return getReferenceKey(reference) === this.referenceKey;
  }

  overlaps(spans) {
    return spans.some(([from, to]) => this.spans.some(([begin, end]) => begin < to && from < end));
  }

  /** Overlap is not enough: "leg pain" shares a word with the evidence "arm … pain". */
  isEvidenceFor(code) {
    return this.spans.every((span) => code.evidence.some((evidence) => isSameSpan(evidence, span)));
  }

  getSupportedCodes(codes) {
    return codes.filter((code) => !isRejected(code) && !this.isRelation && this.isEvidenceFor(code));
  }
}

function getAnnotations({ mentions = [], annotations = [] }) {
  return [
    ...mentions.map((record) => new AnnotationModel(record, true)),
    ...annotations.map((record) => new AnnotationModel(record, false)),
  ];
}

/** A query, and the keys of the concepts that it names or subsumes. */
class Search {
  constructor(query = "", conceptKeys = []) {
    this.pattern = buildSearchPattern(query);
    this.conceptKeys = new Set(conceptKeys);
  }

  matchesText(...values) {
    return values.some((value) => hasValue(value) && formatValue(value).search(this.pattern) >= 0);
  }

  matchesConcept(annotation) {
    return this.conceptKeys.has(annotation.conceptKey);
  }

  /** Return the `annotations` of `record` that the query matches by text, concept, feature or supported code. */
  filterAnnotations(record, annotations) {
    if (!this.pattern) return annotations;
    const spans = this.matchesText(record.text) ? new NoteText(record.text).findSpans(this.pattern) : [];
    const codes = (record.codes ?? []).filter((code) => this.matchesText(code.code));
    return annotations.filter(
      (annotation) =>
        this.matchesConcept(annotation) ||
        annotation.overlaps(spans) ||
        annotation.getSupportedCodes(codes).length ||
        this.matchesText(annotation.concept, annotation.conceptKey, annotation.record.type) ||
        this.matchesText(...annotation.features.map(([, value]) => value)),
    );
  }
}
