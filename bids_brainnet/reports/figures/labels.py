"""Names, as they are written on figures."""

import re
from collections.abc import Collection

ABBREVIATIONS = (
    (r" (division|part)$| \(formerly.*\)| Gyrus| Cortex", ""),
    (r"(?i)\b(sup|inf|ant|post)erior\b", r"\1."),
    (r"\b(Temp|Occ|Front|Mid|Lat)(oral|ipital|al|dle|eral)\b", r"\1."),
    ("temporooccipital", "temp.-occ."),
    ("pars ", ""),
)
EXTRA_WIDTH_OF_CAPITALS = 0.3


def short(text: str, length: int = 24) -> str:
    """Abbreviated as far as needed, then cut in the middle, since names often differ only at an end."""
    text = " ".join(str(text).split())
    text = re.sub(r"^(L)eft |^(R)ight ", r"\1\2 ", text)
    capitals = sum(map(str.isupper, text)) / (len(text) or 1)
    length = round(length / (1 + EXTRA_WIDTH_OF_CAPITALS * capitals))
    for pattern, replacement in ABBREVIATIONS:
        if len(text) > length:
            text = re.sub(pattern, replacement, text)
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half].rstrip()}…{text[1 - half :].lstrip()}"


def model_label(name: str, at_chance: Collection[str]) -> str:
    return f"{name} (at chance)" if name in at_chance else name


def mask_label(mask: str, at_chance: Collection[str]) -> str:
    """From a mask's name in the tables, such as importance_linear or attention."""
    kind, _, model = mask.partition("_")
    return f"{kind}, {model_label(model or 'xgwgat', at_chance)}"
