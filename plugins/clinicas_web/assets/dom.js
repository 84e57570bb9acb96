// DOM helpers. Data is only inserted as text nodes, never as markup.

/** Usage: createElement("p.small", {title: "x"}, ...children). Arrays are flattened, and falsy children are skipped. */
function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function readPageData() {
  return document
    .getElementById("data")
    .textContent.split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

const formatNumber = (count) => count.toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatValue = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const hasValue = (value) => value !== null && value !== undefined && value.length !== 0;
const normalizeText = (text) => text.toLowerCase().trim().replace(/\s+/g, " ");

function renderHeader(...controls) {
  return createElement(
    "header.page-header",
    createElement("h1", createElement("b", "Clinicas"), " ", document.body.dataset.title),
    controls,
  );
}

/** Return a definition list of the entries of `values` that have a value. */
function renderDefinitions(values) {
  const entries = Object.entries(values).filter(([, value]) => hasValue(value));
  const rows = entries.map(([name, value]) => [
    createElement("dt", name),
    createElement("dd", value instanceof Node ? value : formatValue(value)),
  ]);
  return createElement("dl", rows);
}

/** Return a select element for the distinct `values`, by descending count. It is hidden if there are none. */
function renderSelect(name, values, oninput) {
  const groups = [...Map.groupBy(values, String)].sort((a, b) => b[1].length - a[1].length);
  const options = groups.map(([value, occurrences]) =>
    createElement("option", { value }, `${value} (${formatNumber(occurrences.length)})`),
  );
  const anyOption = createElement("option", { value: "" }, `Any ${name}`);
  return createElement("select", { ariaLabel: name, hidden: !values.length, oninput }, anyOption, options);
}

function renderSearchInput(placeholder, oninput) {
  return createElement("input", {
    type: "search",
    ariaLabel: "search",
    placeholder,
    autocomplete: "off",
    spellcheck: false,
    oninput,
  });
}

/** Return a pattern that matches `query` literally, or null if it is empty. */
function buildSearchPattern(query) {
  const literal = query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return literal ? new RegExp(literal.replace(/\s+/g, "\\s+"), "giu") : null;
}

/** Renders items as they scroll into view, so that load time is independent of the item count. */
class LazyList {
  #items = [];
  #renderedCount = 0;

  constructor(renderItem) {
    this.renderItem = renderItem;
    this.rows = createElement("div.rows");
    const sentinel = createElement("div.end");
    this.element = createElement("div", this.rows, sentinel);
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.#renderNextPage()).observe(sentinel);
  }

  setItems(items) {
    [this.#items, this.#renderedCount] = [items, 0];
    this.rows.replaceChildren();
    this.#renderNextPage();
  }

  getRow(index) {
    while (this.#renderedCount <= index && this.#renderedCount < this.#items.length) this.#renderNextPage();
    return this.rows.children[index];
  }

  #renderNextPage() {
    const pageItems = this.#items.slice(this.#renderedCount, this.#renderedCount + 100);
    this.rows.append(...pageItems.map((item, index) => this.renderItem(item, this.#renderedCount + index)));
    this.#renderedCount += pageItems.length;
  }
}
