"""Numbers in lowercase text."""

NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,3}(?!\d)|\d{1,9}(?:\.\d{1,9}|,\d(?!\d))?(?!\d)|\.\d{1,9})"

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()  # noqa: SIM905
_WORD_VALUES = {word: value for value, word in enumerate(_NUMBER_WORDS, 1)} | {"a": 1, "once": 1, "twice": 2}
COUNT = rf"(?:1/2\b|one[ -]half|half(?: an?)?\b|{NUMBER}|(?:{'|'.join(_NUMBER_WORDS)})\b)"


def parse_number(text: str) -> float:
    """Parse a match of NUMBER or COUNT. A comma before one final digit is a decimal comma."""
    if text == "1/2" or "half" in text:
        return 0.5
    if text in _WORD_VALUES:
        return float(_WORD_VALUES[text])
    return float(text.replace(",", "." if text[-2:-1] == "," else ""))
