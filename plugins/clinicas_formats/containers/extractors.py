"""The extractors for HTML and RTF inside any other input, such as a CSV cell or a request."""

from clinicas import TextExtractor
from clinicas_formats.containers.html import extract_html, is_html
from clinicas_formats.containers.rtf import extract_rtf, is_rtf


class RtfExtractor(TextExtractor):
    """The visible text of a note that starts with the RTF signature."""

    name = "rtf"

    @classmethod
    def can_extract(cls, text: str) -> bool:
        return is_rtf(text)

    @classmethod
    def extract(cls, text: str) -> str:
        return extract_rtf(text)


class HtmlExtractor(TextExtractor):
    """The visible text of a note that has HTML elements or character references."""

    name = "html"

    @classmethod
    def can_extract(cls, text: str) -> bool:
        return is_html(text)

    @classmethod
    def extract(cls, text: str) -> str:
        return extract_html(text)
