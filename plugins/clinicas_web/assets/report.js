// The one-file report: every document of a run, with search and filters.

const records = readPageData();
const hierarchy = records.pop();
const documents = records.map((record, index) => ({
  record,
  number: index + 1,
  annotations: getAnnotations(record),
  codes: (record.codes ?? []).map(formatCode),
}));

/** Return a select element that counts the documents with each value. */
function renderFilter(name, getValues) {
  const values = documents.flatMap((entry) => [...new Set(getValues(entry))]);
  return renderSelect(name, values, () => applyFilters("filter"));
}

const failureCount = documents.filter((entry) => entry.record.error).length;
const hasOtherTypes = documents.some(({ record }) => record.annotations?.length);
const failedCheckbox = createElement("input", { type: "checkbox", oninput: () => applyFilters("filter") });
createElement("label.failed", { hidden: !failureCount }, failedCheckbox, `${formatNumber(failureCount)} failed`);
const countLabel = createElement("p.count", { role: "status" });
const list = new LazyList(renderEntry);
const workspace = new Workspace(
  {
    query: renderSearchInput("Search notes, codes and ids", () => applyFilters("typing")),
    code: renderFilter("code", (entry) => entry.codes),
    concept: renderFilter("concept", (entry) => entry.annotations.map((annotation) => annotation.concept)),
    assertion: renderFilter("assertion", (entry) => entry.annotations.flatMap((item) => item.assertionNames)),
    type: renderFilter("type", (entry) => (hasOtherTypes ? entry.annotations.map((item) => item.typeName) : [])),
    failed: failedCheckbox,
  },
  [countLabel, createElement("div.list", { onkeydown: handleListKey }, list.element)],
);
let [filtered, currentIndex, search, filterValues] = [[], 0, new Search(), {}];

function findSubsumedConcepts(query) {
  const isNamed = ([id, names]) => [id, ...names].some((name) => normalizeText(name) === query);
  const ids = new Set(query ? hierarchy.names.filter(isNamed).map(([id]) => id) : []);
  return hierarchy.lineages.filter(([, lineage]) => lineage.some((id) => ids.has(id))).map(([key]) => key);
}

const hasAnnotationFilter = () => Boolean(filterValues.concept || filterValues.assertion || filterValues.type);

function matchesAnnotationFilters(annotation) {
  const { concept, assertion, type } = filterValues;
  return (
    (!concept || annotation.concept === concept) &&
    (!assertion || annotation.assertionNames.includes(assertion)) &&
    (!type || annotation.typeName === type)
  );
}

/** The query and the annotation filters must match the same annotation, unless the query matches the id or `meta`. */
function matchesSearch({ record, annotations, codes }) {
  const candidates = annotations.filter(matchesAnnotationFilters);
  if (hasAnnotationFilter() && !candidates.length) return false;
  return (
    !search.pattern ||
    search.matchesText(record.id, record.error, ...Object.values(record.meta ?? {})) ||
    (!hasAnnotationFilter() && search.matchesText(record.text, ...codes)) ||
    search.filterAnnotations(record, candidates).length > 0
  );
}

function applyFilters(cause, noteNumber = null) {
  filterValues = workspace.getFilterValues();
  const { query, code, failed } = filterValues;
  search = new Search(query, findSubsumedConcepts(normalizeText(query)));
  filtered = documents.filter(
    (entry) => (!failed || entry.record.error) && (!code || entry.codes.includes(code)) && matchesSearch(entry),
  );
  const prefix = Object.values(filterValues).some(Boolean) ? `${formatNumber(filtered.length)} of ` : "";
  countLabel.textContent = prefix + formatCount(documents.length, "document");
  const hadFocus = document.activeElement.closest(".list, .view");
  list.setItems(filtered);
  openDocument(
    Math.max(
      filtered.findIndex(({ number }) => number === noteNumber),
      0,
    ),
    cause,
  );
  if (hadFocus) (list.getRow(currentIndex) ?? workspace.filters.query).focus();
}

function renderEntry({ record, annotations }, index) {
  const present = new Set(annotations.filter(({ style }) => style === "affirmed").map(({ concept }) => concept));
  const codes = record.codes?.map((code) => code.code).join(" · ");
  const onclick = () => {
    workspace.setSidebarOpen(false);
    openDocument(index, "note");
  };
  return createElement(
    "button.entry",
    { onclick, tabIndex: -1 },
    createElement("b", record.id || "(no id)"),
    record.error
      ? createElement("span.failed", "Failed")
      : createElement("span", [...present].slice(0, 8).join(", ") || "—"),
    codes && createElement("code", codes),
  );
}

function openDocument(index, cause) {
  workspace.writeUrl(filtered[index]?.number, cause);
  if (!filtered[index]) return workspace.showMessage(documents.length ? "No document matches." : "No documents.");
  Object.assign(list.element.querySelector("[aria-current]") ?? {}, { ariaCurrent: null, tabIndex: -1 });
  Object.assign(list.getRow(index), { ariaCurrent: true, tabIndex: 0 }).scrollIntoView({ block: "nearest" });
  currentIndex = index;
  const view = new NoteView(filtered[index].record, { search });
  workspace.view.replaceChildren(view.element);
  if (search.pattern || hasAnnotationFilter()) view.showSearchResult(search, matchesAnnotationFilters);
  else if (filterValues.code) view.selectItem(view.codes.find((code) => formatCode(code) === filterValues.code));
}

function handleListKey(event) {
  const nextIndex = currentIndex + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
  if (!filtered[nextIndex]) return;
  event.preventDefault();
  openDocument(nextIndex, "note");
  list.getRow(nextIndex).focus();
}

addEventListener("popstate", () => applyFilters("url", workspace.readUrl()));
applyFilters("url", workspace.readUrl());
list.getRow(currentIndex)?.focus(); // so that the arrow keys work immediately
