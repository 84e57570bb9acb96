// The evaluation page: the scores, and each error in its context.

const CONTEXT_LENGTH = 110;

const [report] = readPageData();
const texts = new Map(report.texts.map(([id, text]) => [id, new NoteText(text)]));
const errorTypes = report.errors.map((error) => error.kind);
const pipelines = report.errors.map((error) => error.pipeline);
const isComparison = new Set(pipelines).size > 1;

const searchInput = renderSearchInput("Search errors", applyFilters);
const typeSelect = renderSelect("error type", errorTypes, applyFilters);
const pipelineSelect = renderSelect("pipeline", isComparison ? pipelines : [], applyFilters);
const countLabel = createElement("h2", { ariaLive: "polite" });
const list = new LazyList(renderError);

function renderTable({ title, columns, rows }) {
  const isNumeric = columns.map((_, index) => index > 0 && rows.every((row) => !/^\p{L}/u.test(row[index] ?? "")));
  const renderCells = (tag, row) =>
    row.map((cell, index) =>
      createElement((cell === "" ? "td" : tag) + (isNumeric[index] ? ".numeric" : ""), String(cell)),
    );
  const body = rows.map((row) => createElement("tr", renderCells("td", row)));
  const table = createElement(
    "table",
    createElement("thead", createElement("tr", renderCells("th", columns))),
    createElement("tbody", body),
  );
  return createElement(
    "section.card",
    createElement("h2", title),
    createElement("div.scrollable", { tabIndex: 0, role: "group", ariaLabel: title }, table),
  );
}

function renderError(error) {
  const { kind, gold, predicted, pipeline } = error;
  const location = { Pipeline: isComparison ? pipeline : null, Document: error.document };
  const details = renderDefinitions({ Gold: gold, Predicted: predicted, ...location });
  const text = texts.get(error.document);
  return createElement(
    "div.error",
    createElement("div", createElement("b", kind), details),
    text && renderExcerpt(text, error.spans),
  );
}

/** Return an excerpt of `text` around `spans`, with a button that expands it to the full note. */
function renderExcerpt(text, spans) {
  const marks = spans.map((span) => ({ span, style: "highlight" }));
  const [begin, end] = spans.length
    ? [spans[0][0], Math.min(spans.at(-1)[1], spans[0][1] + 2 * CONTEXT_LENGTH)]
    : [0, CONTEXT_LENGTH];
  const [from, to] = [
    findWordBoundary(text, begin - CONTEXT_LENGTH, -1),
    findWordBoundary(text, end + CONTEXT_LENGTH, 1),
  ];
  const excerpt = renderMarkedText(text, marks, from, to);
  excerpt.classList.add("excerpt");
  excerpt.prepend(from > 0 ? "…" : "");
  excerpt.append(to < text.length ? "…" : "");
  const context = createElement("div", excerpt);
  const onclick = () => context.replaceChildren(renderMarkedText(text, marks));
  if (to - from < text.length) excerpt.append(" ", createElement("button.more", { onclick }, "Full note"));
  return context;
}

/** Return `offset`, moved by up to 20 characters in the direction `step` to a word boundary. */
function findWordBoundary(text, offset, step) {
  let index = Math.max(0, Math.min(text.length, offset));
  while (index > 0 && Math.abs(index - offset) < 20 && /\S/.test(text.slice(index, index + 1))) index += step;
  return index;
}

function buildSearchText(error) {
  return [error.document, error.gold, error.predicted, texts.get(error.document)?.quoteSpans(error.spans)].join("\0");
}

function applyFilters() {
  const [pattern, kind, pipeline] = [buildSearchPattern(searchInput.value), typeSelect.value, pipelineSelect.value];
  const filtered = report.errors
    .filter((error) => (!kind || error.kind === kind) && (!pipeline || error.pipeline === pipeline))
    .filter((error) => !pattern || buildSearchText(error).search(pattern) >= 0);
  const prefix = filtered.length < report.errors.length ? `${formatNumber(filtered.length)} of ` : "";
  countLabel.textContent = prefix + formatCount(report.errors.length, "error");
  list.setItems(filtered);
}

const errors = createElement(
  "section.card.errors",
  createElement("header", countLabel, searchInput, typeSelect, pipelineSelect),
  list.element,
);
document.body.append(
  renderHeader(),
  createElement("main.report", createElement("div.tables", report.tables.map(renderTable)), errors),
);
applyFilters();
