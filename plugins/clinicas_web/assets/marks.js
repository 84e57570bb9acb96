// Rendering of text with marks, which may be nested or overlap.

/** A note's text. Offsets count code points, as in Python, while JavaScript's count UTF-16 units. */
class NoteText {
  constructor(text) {
    this.text = text;
    this.codePoints = /[\ud800-\udfff]/.test(text) ? Array.from(text) : null;
    this.length = (this.codePoints ?? text).length;
  }

  slice(begin, end) {
    return this.codePoints ? this.codePoints.slice(begin, end).join("") : this.text.slice(begin, end);
  }

  quoteSpans(spans) {
    return `“${spans.map((span) => this.slice(...span)).join(" … ")}”`;
  }

  /** Return the whole words before and after `span` in its sentence, up to `length` characters of each. */
  findContext([begin, end], length) {
    const [from, to] = [Math.max(0, begin - length), end + length];
    const before = this.slice(from, begin).replace(from ? /^\S*/ : /^/, "");
    const after = this.slice(end, to).replace(to < this.length ? /\S*$/ : /$/, "");
    return [before.split(/\n|(?<=[.?!])\s/).at(-1), after.split(/\n|(?<=[.?!])\s/)[0]];
  }

  findSpans(pattern) {
    let [unit, point] = [0, 0];
    const advanceTo = (to) => {
      point += Array.from(this.text.slice(unit, to)).length;
      unit = to;
      return point;
    };
    return Array.from(this.text.matchAll(pattern), (match) => [
      advanceTo(match.index),
      advanceTo(match.index + match[0].length),
    ]);
  }
}

/**
 * Render text[from:to], split at every mark boundary. A mark is {span, style, caption, tag, tagStyle, onclick,
 * onTagClick}, and receives the `elements` that it covers. Where marks with an `onclick` overlap, only the shortest
 * one's style is applied, and that of an `isSecondary` mark only if there is no other.
 */
function renderMarkedText(text, marks, from = 0, to = text.length) {
  const visible = marks.filter(({ span: [begin, end] }) => begin < end && begin < to && end > from);
  const marksByStart = Map.groupBy(visible, (mark) => Math.max(mark.span[0], from));
  const ends = visible.map((mark) => Math.min(mark.span[1], to));
  const boundaries = [...new Set([from, to, ...marksByStart.keys(), ...ends])].sort((a, b) => a - b);
  const getLength = (mark) => mark.span[1] - mark.span[0];
  const container = createElement("div.text");
  let activeMarks = [];
  for (const mark of marks) mark.elements = [];
  boundaries.slice(1).forEach((end, index) => {
    const startingMarks = marksByStart.get(boundaries[index]) ?? [];
    for (const { caption } of startingMarks) if (caption) container.append(renderLabel("caption", caption));
    activeMarks = [...activeMarks, ...startingMarks].sort((a, b) => getLength(a) - getLength(b));
    const content = text.slice(boundaries[index], end);
    container.append(activeMarks.length ? renderSegment(content, activeMarks) : content);
    for (const mark of activeMarks.filter(({ tag, span }) => tag && span[1] === end)) {
      container.append(renderLabel(`tag ${mark.tagStyle ?? mark.style}`, mark.tag, mark.onTagClick));
    }
    activeMarks = activeMarks.filter((mark) => mark.span[1] > end);
  });
  return container;
}

function renderSegment(content, marks) {
  const topMark = marks.find((mark) => mark.onclick && !mark.isSecondary) ?? marks.find((mark) => mark.onclick);
  const styles = marks.filter((mark) => mark === topMark || !mark.onclick).map((mark) => mark.style);
  const element = createElement("span", { className: styles.join(" ").trim() }, content);
  if (topMark) element.onclick = () => getSelection().isCollapsed && topMark.onclick([...new Set([topMark, ...marks])]);
  for (const mark of marks) mark.elements.push(element);
  return element;
}

/** Return a label that is rendered as CSS content, so that it is not copied with the note's text. */
function renderLabel(className, label, onclick = null) {
  const element = createElement("span", { className, onclick });
  element.dataset.label = label;
  return element;
}
