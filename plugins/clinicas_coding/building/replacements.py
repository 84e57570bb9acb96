"""Maps the codes of one edition to the nearest billable codes of another."""

import re
from collections.abc import Mapping

from clinicas_coding.code_book import CodeBook

_RESIDUAL_TITLE = re.compile(r"\bother\b", re.IGNORECASE)


def find_replacements(source: CodeBook, target: CodeBook, equivalents: Mapping[str, str]) -> dict[str, str]:
    """Return a billable code of `target` for each code that only `source` can resolve to a billable code."""
    new_codes = set(source.get_billable_codes()) - set(target.get_billable_codes())
    codes = new_codes | {stem for code in new_codes for stem in source.get_lineage(code)}
    replacements = {}
    for code in sorted(codes):
        if (billable := source.resolve_billable(code)) and (code in new_codes or not target.resolve_billable(code)):
            replacements[code] = find_replacement(billable, source, target, equivalents)
    return {code: replacement for code, replacement in replacements.items() if replacement}


def find_replacement(code: str, source: CodeBook, target: CodeBook, equivalents: Mapping[str, str]) -> str | None:
    """Return the billable code of `target` that classifies the billable `code` of `source`, if any."""
    stem = source.get_stem(code)
    for prefix in source.get_lineage(stem):
        if (equivalent := equivalents.get(prefix)) and equivalent in target:
            same_suffix = equivalent + stem.removeprefix(prefix)
            stem = same_suffix if same_suffix in target else equivalent
            break
    if not (lineage := target.get_lineage(stem)):
        return None
    if lineage[0] == stem:
        leaf = target.find_default_leaf(stem) or _find_residual_leaf(stem, target)
    elif "unspecified" in source[source.get_stem(code)].title.lower():
        leaf = target.find_default_leaf(lineage[0])
    else:
        leaf = _find_residual_leaf(lineage[0], target)
    if not leaf:
        return None
    completions = list(target.expand_seventh_characters(leaf)) or [leaf]
    return next((completion for completion in completions if completion[7:] == code[7:]), completions[0])


def _find_residual_leaf(stem: str, book: CodeBook) -> str | None:
    """Return the "other" leaf in the subtree of `stem`, else its default leaf."""
    residuals = [
        child for child in book.get_children(stem) if child[-1] in "89" and _RESIDUAL_TITLE.search(book[child].title)
    ]
    return _find_residual_leaf(residuals[0], book) if residuals else book.find_default_leaf(stem)
