"""The text of a file or attachment. Its format is detected from the content, since labels are often wrong."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

from clinicas import ClinicasError, decode, limits
lazy from clinicas_formats.containers.docx import extract_docx
lazy from clinicas_formats.containers.html import extract_html, is_html
lazy from clinicas_formats.containers.pdf import extract_pdf
lazy from clinicas_formats.containers.rtf import extract_rtf, is_rtf

_PDF_SIGNATURE = re.compile(rb"(?s).{0,1024}?%PDF-\d")
_DUPLICATE_FRACTION = 0.9  # of a text's word trigrams


def read_container(path: Path) -> bytes:
    if (size := path.stat().st_size) > limits.CONTAINER_BYTES:
        raise ClinicasError(f"the file has {size:,} bytes, and the limit is {limits.CONTAINER_BYTES:,}")
    return path.read_bytes()


def decode_base64(encoded: str) -> bytes:
    compact = "".join(encoded.split()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return base64.b64decode(compact + "=" * (-len(compact) % 4), validate=True)
    except ValueError:
        raise ClinicasError("an attachment is not valid base64") from None


def extract_content(data: bytes, warnings: Counter[str], source: str = "an attachment") -> str:
    """Return the text of `data`: a PDF, DOCX, RTF, HTML or plain text. `source` names it in errors."""
    if data.startswith(b"PK\x03\x04"):
        return extract_docx(data)
    if data.startswith(b"{\\rtf"):
        # One character for each byte keeps the lengths of \bin data valid.
        return extract_rtf(data.decode("latin-1") if b"\\bin" in data else decode(data.rstrip(b"\0"), source))
    if _PDF_SIGNATURE.match(data):
        return extract_pdf(data, warnings)
    return extract_markup(decode(data, source))


def extract_markup(text: str) -> str:
    return extract_rtf(text) if is_rtf(text) else extract_html(text) if is_html(text) else text


def join_parts[Part](parts: Iterable[Part], extract_part: Callable[[Part], str], warnings: Counter[str]) -> str:
    """Return the texts of a note's `parts`, without those that repeat another, such as a PDF copy.

    An unreadable part is counted in `warnings`. Its error is raised if no other part has text.
    """
    texts: list[str] = []
    errors = []
    for part in parts:
        try:
            texts.append(extract_part(part))
        except ClinicasError as error:
            errors.append(error)
    texts = [text for text in texts if text.strip()]
    if errors and not texts:
        raise errors[0]
    warnings.update(f"parts of notes that were not read: {error}" for error in errors)
    return "\n\n".join(_remove_duplicates(texts) if len(texts) > 1 else texts)


def _remove_duplicates(texts: list[str]) -> list[str]:
    """Remove each text that has only words of the longest text, in nearly the same order."""
    word_lists = [re.findall(r"\w+", text.lower()) for text in texts]
    longest = max(word_lists, key=len)
    # A PDF copy can join or split words, so two adjacent words also match as one.
    vocabulary, longest_trigrams = {*longest, *map("".join, pairwise(longest))}, _get_trigrams(longest)

    def is_duplicate(words: list[str]) -> bool:
        trigrams = _get_trigrams(words)
        joined = {word for pair in pairwise(words) if "".join(pair) in vocabulary for word in pair}
        return set(words) - joined <= vocabulary and len(trigrams & longest_trigrams) >= _DUPLICATE_FRACTION * len(
            trigrams
        )

    return [text for text, words in zip(texts, word_lists, strict=True) if words is longest or not is_duplicate(words)]


def _get_trigrams(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[index : index + 3]) for index in range(max(len(words) - 2, 1))}
