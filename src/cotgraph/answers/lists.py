"""Answers that consist of several, as the roots of an equation do."""

import re

GROUPED_NUMBER = r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?"
_LIST_MARK = re.compile(r"[(\[{]|[)\]}]|(?<!\\)[,;](?!\\!)|\b(?:and|or)\b|[和或]")
_GAPS = re.compile(r"^(?:\s|\\[ ,;]|\\q?quad)+|(?:\s|\\[ ,;]|\\q?quad)+$")


def items_of(answer: str) -> list[str]:
    """The answers in a list such as "2, 5 and ±7"."""
    if re.fullmatch(rf"(?:\w ?= ?)?(?:\\?\$)?{GROUPED_NUMBER}\D*", answer):
        return [answer]
    answer = re.sub(r"\\text\{\W*(and|or|和|或)\W*\}", r" \1 ", answer)
    items, start, depth = [], 0, 0
    for mark in _LIST_MARK.finditer(answer):
        if mark[0] in "([{)]}":
            depth += 1 if mark[0] in "([{" else -1
        elif not depth:
            items.append(answer[start : mark.start()])
            start = mark.end()
    items = [_GAPS.sub("", item) for item in (*items, answer[start:])]
    signed = (item.replace(r"\pm", sign) for item in items if item for sign in "+-")
    return list(dict.fromkeys(signed)) or [answer]
