// The pickers for a code of the code book, and for a span of the note.

const MAX_SPAN_OPTIONS = 100;

function pickCode(title, noteKey, query) {
  const createOption = (code) => ({
    value: code,
    label: [
      createElement("code", code.code),
      createElement("span.title", code.description),
      !code.billable && createElement("small.badge", "category ›"),
    ],
    details: renderDefinitions({ ...code.notes, "Code book": [code.system, code.edition].filter(Boolean).join(" · ") }),
    nextQuery: code.billable ? null : code.code,
  });
  const findOptions = async (query) => {
    const codes = await requestJson(`notes/${noteKey}/code-search`, { query: query.slice(0, 200) });
    return codes.map(createOption);
  };
  const emptyMessage = (query) => (query.trim() ? "No code matches." : "Type words, an abbreviation or a code.");
  return showPicker(title, { placeholder: "Search the code book", query, findOptions, emptyMessage });
}

/**
 * Resolve to the spans that the reviewer chooses by typing their words, or null. `suggestions`, each a list of spans,
 * are listed while nothing is typed. With `near`, an offset, the closest occurrence is first.
 */
function pickSpans(title, text, { query = "", suggestions = [], near = 0, skipLabel = null }) {
  const createOption = (spans) => ({ value: spans, label: renderQuote(text, [spans[0][0], spans.at(-1)[1]]) });
  const findOccurrences = (query) => {
    // The last word may be incomplete.
    const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${buildSearchPattern(query).source}[\\p{L}\\p{N}]*`, "giu");
    const spans = text.findSpans(pattern);
    return spans.sort((a, b) => Math.abs(a[0] - near) - Math.abs(b[0] - near)).map((span) => [span]);
  };
  const findOptions = (query) => {
    const options = (query.trim() ? findOccurrences(query) : suggestions).slice(0, MAX_SPAN_OPTIONS).map(createOption);
    return skipLabel && !query.trim() ? [...options, { value: [], label: skipLabel }] : options;
  };
  const emptyMessage = (query) => (query.trim() ? "The note does not contain these words." : "Type words of the note.");
  return showPicker(title, { placeholder: "Type the words in the note", query, findOptions, emptyMessage });
}

/** Return the span of the text that is selected with the mouse inside `container`, without outer spaces, or null. */
function getSelectedSpan(container) {
  const selection = getSelection();
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  if (!range || !container.contains(range.commonAncestorContainer) || !range.toString().trim()) return null;
  const prefix = new Range();
  prefix.setStart(container, 0);
  prefix.setEnd(range.startContainer, range.startOffset);
  const countCodePoints = (text) => Array.from(text).length;
  const begin = countCodePoints(prefix.toString() + range.toString().match(/^\s*/)[0]);
  return [begin, begin + countCodePoints(range.toString().trim())];
}
