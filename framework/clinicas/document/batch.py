"""The token columns of a batch of documents, which consecutive steps share."""

from collections.abc import Sequence

from clinicas.document.document import Document
from clinicas.text.token_columns import TokenColumns


def get_token_columns(docs: Sequence[Document]) -> TokenColumns:
    """Return the tokens of `docs`, which must not be empty. They are built again only if the batch has changed."""
    parts = [doc.tokens for doc in docs]
    columns: TokenColumns | None = docs[0].cache.get(TokenColumns)
    if columns is None or columns.parts != parts:
        columns = docs[0].cache[TokenColumns] = TokenColumns.from_parts(parts)
    return columns


def release_token_columns(docs: Sequence[Document]) -> None:
    """Drop the shared columns, so that keeping one of `docs` does not keep the tokens of the others."""
    for doc in docs:
        doc.cache.pop(TokenColumns, None)
        for name in doc.views[1:]:
            doc.view(name).cache.pop(TokenColumns, None)
