"""Disambiguation of signs, such as "-" and "+", by their spacing and the adjacent targets."""

from clinicas import Tokens
from clinicas.text import TARGET_MASK

SIGNS = frozenset(["-", "–", "+", "°", "v", "V"])


def normalize_signs(tokens: Tokens, norms: list[str], sentence: range, sign_indexes: list[int]) -> list[int]:
    """Set `norms` at `sign_indexes`, the SIGNS of `sentence`, to the cue that each represents. Return those set."""
    words, begins, ends = tokens.words, tokens.begins, tokens.ends
    has_plus = "+" in map(words.__getitem__, sign_indexes)
    has_signed_list = any(
        words[index - 1 : index + 1] == [",", "-"] for index in sign_indexes if index > sentence.start
    )
    has_prefix_sign, changed = False, []
    for index in sign_indexes:
        word, original_norm = words[index], norms[index]
        if original_norm == TARGET_MASK:
            continue
        is_first, is_last = index == sentence.start, index == sentence.stop - 1
        is_spaced_before = is_first or ends[index - 1] < begins[index]
        is_spaced_after = is_last or ends[index] < begins[index + 1]
        previous, following = None if is_first else norms[index - 1], None if is_last else norms[index + 1]
        is_infix = previous == following == TARGET_MASK and is_spaced_before == is_spaced_after
        if word == "°":
            if not is_spaced_after and (is_first or not words[index - 1][0].isdigit()):
                norms[index] = "ø"
        elif word == "+":
            if is_infix and not has_prefix_sign:
                norms[index] = "and"
            else:
                has_prefix_sign = True
        elif word in "vV":
            if is_infix and is_spaced_before:
                norms[index] = "vs"
        elif previous == ":" and (is_last or words[index + 1] in ",;."):
            norms[index] = "no"
        elif word == "-" and is_spaced_before and not (is_first or is_last):
            is_prefix = not is_spaced_after and (has_plus or has_signed_list)
            if following == TARGET_MASK and (is_prefix or (has_plus and previous in (",", ";", ":"))):
                norms[index], has_prefix_sign = "−", True
            elif following != "ve":
                norms[index] = "–"
        if norms[index] != original_norm:
            changed.append(index)
    return changed
