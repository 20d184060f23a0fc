"""Finds card, account and identity numbers by their form and their check digits."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex
from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.cn import ric
from stdnum.de import idnr
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.in_ import aadhaar
from stdnum.it import codicefiscale
from stdnum.mx import curp
from stdnum.ru import inn
from stdnum.us import ssn

from inference.text.markup import shown
from inference.text.tokens import Span

_GAP = r"[\s._*/\p{Pd}\p{Cf}]"
_CARD_ISSUERS = regex.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{17}")
_YEARS = regex.compile(r"(?:(?:19|20)\d\d)+")
# Parcels, orders and phones have numbers as long, and one in ten of those passes the check by chance.
_OF_A_THING = regex.compile(
    r"\b(?:order|tracking|parcel|invoice|serial|imei|isbn|ticket|reference|ref|booking)\b[^\d.]{0,16}$", regex.I
)
_LINK = regex.compile(r"(?:https?://|www\.)\S+", regex.IGNORECASE)
_REACH = 60


class _Kind(NamedTuple):
    form: regex.Pattern[str]
    is_valid: Callable[[str], bool]
    name: regex.Pattern[str] | None
    """It must stand near the number, if the form could be that of any other number."""


def _kind(form: str, is_valid: Callable[[str], bool], name: str | None = None) -> _Kind:
    alone = rf"(?<![\d\p{{Latin}}]|\d[.,])(?:{form})(?![\d\p{{Latin}}])"
    return _Kind(regex.compile(alone, regex.I), is_valid, regex.compile(name, regex.I) if name else None)


def _groups(*sizes: int) -> str:
    """Digits in groups of these sizes, with or without gaps."""
    return rf"{_GAP}{{0,3}}".join(rf"\d{{{size}}}" for size in sizes)


def _is_card(digits: str) -> bool:
    return bool(_CARD_ISSUERS.fullmatch(digits) and luhn.is_valid(digits))


def _is_aadhaar(digits: str) -> bool:
    return aadhaar.is_valid(digits) and not _YEARS.fullmatch(digits)


def _is_iban(characters: str) -> bool:
    return iban.is_valid(characters, check_country=False)


_KINDS = (
    _kind("|".join([_groups(4, 4, 4, 4), _groups(4, 6, 5), _groups(4, 6, 4), _groups(4, 4, 4, 4, 3)]), _is_card),
    _kind(rf"(?<!\d{_GAP})\d(?:{_GAP}\d){{13,18}}(?!{_GAP}\d)", _is_card),
    _kind(rf"\d(?:{_GAP}?\d){{13,18}}", _is_card, r"card|visa|amex|\bcc\b|tarjeta|cartão|[ck]arte|карт|卡"),
    # An account number's last group is taken to hold a digit, which a short word after it does not.
    _kind(rf"[a-z]{{2}}\d\d(?:{_GAP}?[a-z\d]{{4}}){{2,7}}{_GAP}?(?=[a-z]{{0,3}}\d)[a-z\d]{{1,4}}", _is_iban),
    _kind(r"\d{3}\p{Pd}\d\d\p{Pd}\d{4}", ssn.is_valid),
    _kind(_groups(3, 2, 4), ssn.is_valid, r"\bssn\b|\bsocial\b"),
    _kind(r"\d{3}\.\d{3}\.\d{3}-\d\d", cpf.is_valid),
    _kind(_groups(3, 3, 3, 2), cpf.is_valid, r"\bcpf\b"),
    _kind(r"(?<!\d )\d{4} \d{4} \d{4}(?! \d)", _is_aadhaar),
    _kind(_groups(4, 4, 4), aadhaar.is_valid, r"aa?dhaa?r|आधार"),
    _kind(r"\d{17}[\dx]", ric.is_valid),
    _kind(rf"{_groups(2, 3, 3)}-?[a-z]", dni.is_valid),
    _kind(r"[xyz]-?\d{7}-?[a-z]", nie.is_valid),
    _kind(_groups(1, 2, 2, 2, 3, 3, 2), nir.is_valid, r"s[ée]cu|\bnir\b|insee|vitale"),
    _kind(_groups(2, 3, 3, 3), idnr.is_valid, r"steuer|\bidnr\b"),
    _kind(r"\d{12}", inn.is_valid, r"\bинн\b"),
    _kind(r"[a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]", codicefiscale.is_valid),
    _kind(r"[a-z]{4}\d{6}[hm][a-z]{5}[a-z\d]\d", curp.is_valid),
)  # fmt: skip


def identifiers(text: str) -> list[Span]:
    """The spans of the numbers, in order. Those inside a link are its own, and do not count."""
    page = shown(text)
    if len(regex.findall(r"\d", page.text)) < 7:
        return []
    plain = _LINK.sub(lambda found: "#" * len(found[0]), regex.sub(r"[^\D0-9]", lambda d: str(int(d[0])), page.text))
    return sorted({page.original(*span) for kind in _KINDS for span in _find(kind, plain)})


def _find(kind: _Kind, text: str) -> Iterator[Span]:
    for found in kind.form.finditer(text, overlapped=True):
        start, end = found.span()
        before = text[max(start - _REACH, 0) : start]
        is_named = kind.name.search(f"{before} {text[end : end + _REACH]}") if kind.name else True
        if is_named and not _OF_A_THING.search(before) and kind.is_valid(regex.sub(_GAP, "", found[0]).upper()):
            yield start, end
