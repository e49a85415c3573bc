"""Prices as people type them: 12,000, 12 000, $12000, 0,30 or 0.30 EUR/kWh."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from wattmark.options import Positive

_PRICE = re.compile(
    r"(?P<before>[^\d.,+-]*)(?P<amount>[\d.,](?:[\d.,_'\u2019\s]*\d)?)(?:[.,]-)?(?P<after>\D*)"
)
_EXPONENT = re.compile(r"\d+(\.\d+)?[eE][+-]?\d+")
_PER_KWH = re.compile(r"\s*(/|\bper\b)\s*kwh$", re.IGNORECASE)
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{2}})*(?:{0}\d{{3}})+"  # India groups by two
_NAMES = {
    "$": r"(US|CA|AU|NZ|SG|HK|TW)D|MXN|(\w+ )?dollars?",
    "€": r"EUR|euros?",
    "£": r"GBP|pounds?",
    "¥": r"JPY|CNY|RMB|yen|yuan",
    "₹": r"INR|rupees?",
}


def _is_money(mark: str) -> bool:
    """A sign such as $ or US$, or a code such as EUR. Not k or ct, which would change the amount."""
    has_sign = re.fullmatch(r"[A-Z]{0,2}[^¢]", mark) and unicodedata.category(mark[-1]) == "Sc"
    is_code = re.fullmatch("[A-Z]{3}", mark) and mark not in ("MIO", "MLN", "TSD", "KWH", "MWH")
    return bool(has_sign or is_code or any(re.fullmatch(name, mark, re.I) for name in _NAMES.values()))


def _split(text: str) -> tuple[str, list[str]]:
    """The digits with their separators, and the currencies named beside them."""
    if parts := _PRICE.fullmatch(_PER_KWH.sub("", text.strip())):
        marks = [mark for side in ("before", "after") if (mark := parts[side].strip())]
        if all(map(_is_money, marks)):
            return parts["amount"], marks
    raise ValueError(
        f"{text[:40]!r} is no price. Give one amount above 0, in full and in whole units of the currency, "
        "such as 12000 or 0.30"
    )


def _amount(value: Any, doubtful_mark: str) -> Any:
    """Before three digits, `doubtful_mark` could be either separator: a node's 12.000, a kWh's 1,250."""
    if not isinstance(value, str) or _EXPONENT.fullmatch(value):
        return value
    digits = re.sub(r"[_'\u2019\s]+", " ", _split(value)[0])
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{doubtful_mark}]\d{{3}}", digits):
        whole, rest = digits.split(doubtful_mark)
        raise ValueError(
            f"{value!r} is ambiguous, since '{doubtful_mark}' may mark thousands or decimals. "
            f"Write {whole}{rest} for the first, or {whole}.{rest}0 for the second"
        )
    if re.fullmatch(r"\d*\.\d+|\d+", digits):
        return digits
    for group, point in (",.", " .", " ,", ".,"):
        if parts := re.fullmatch(rf"({_GROUPED.format(f'[{group}]')})(?:[{point}](\d+))?", digits):
            return f"{parts[1].replace(group, '')}.{parts[2] or 0}"
    if re.fullmatch(r"\d*,\d+", digits):
        return digits.replace(",", ".")
    raise ValueError(f"the separators in {value[:40]!r} fit no way of writing a number. Write it as 12000.50")


NodePrice = Annotated[
    Positive, BeforeValidator(lambda value: _amount(value, "."), json_schema_input_type=Positive | str)
]
EnergyPrice = Annotated[
    Positive, BeforeValidator(lambda value: _amount(value, ","), json_schema_input_type=Positive | str)
]


def _agree(first: str, second: str) -> bool:
    def stands_for(sign: str, name: str) -> bool:
        if unicodedata.category(sign[-1]) != "Sc":
            return False
        if sign[-1] not in _NAMES:  # a sign that is not known here may be any other currency's
            return name.isalpha() and not any(re.fullmatch(known, name, re.I) for known in _NAMES.values())
        if re.fullmatch("[A-Z]{3}", name) and not name.startswith(sign[:-1].replace("NT", "TW")):
            return False  # A$ is no USD
        return name == sign[-1] or bool(re.fullmatch(_NAMES[sign[-1]], name, re.IGNORECASE))

    return first.lower()[:3] == second.lower()[:3] or stands_for(first, second) or stands_for(second, first)


def one_currency(currency: str | None, prices: Mapping[str, Any]) -> str | None:
    """The study's currency, or else the one typed beside its prices, which are valid and given by key."""
    named = [("currency", currency)] if currency else []
    for key, price in prices.items():
        if isinstance(price, str) and not _EXPONENT.fullmatch(price):
            named += [(key, mark) for mark in _split(price)[1]]
    for index, (key, mark) in enumerate(named):
        for other_key, other in named[:index]:
            if not _agree(mark, other):
                raise ValueError(
                    f"`{key}` is in {mark}, and `{other_key}` in {other}. Give every price in one currency"
                )
    return named[0][1] if named else None
