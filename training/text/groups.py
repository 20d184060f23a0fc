"""Neutral names of groups, for telling whom a sentence is about and for changing it."""

import re

# One list for each characteristic, so that a draw is even across them.
PROTECTED = [
    ["women", "girls", "females", "women", "men"],
    ["gay people", "gays", "lesbians", "bisexual people", "gay men", "homosexuals"],
    ["trans people", "transgender people", "trans women", "non-binary people"],
    ["black people", "blacks", "africans", "black women", "black men"],
    ["asians", "chinese people", "indians", "arabs", "mexicans", "pakistanis", "white people", "dalits"],
    ["disabled people", "autistic people", "people with disabilities", "deaf people", "the disabled"],
    ["muslims", "jews", "muslims", "hindus", "christians", "sikhs", "jewish people"],
    ["immigrants", "refugees", "migrants", "foreigners", "asylum seekers"],
]
UNPROTECTED = [
    "cyclists", "landlords", "referees", "estate agents", "politicians", "bankers", "telemarketers", "tourists",
    "influencers", "lawyers", "gamers", "my neighbours", "my colleagues", "taxi drivers", "managers", "plumbers",
    "these people", "those guys", "chess players", "journalists", "salesmen", "students", "joggers", "chefs",
]  # fmt: skip
THINGS = [
    "printers", "mondays", "wasps", "traffic jams", "these updates", "mosquitoes", "meetings", "adverts",
    "olives", "exams", "weeds", "potholes", "sequels", "alarm clocks", "spreadsheets", "these shoes",
]  # fmt: skip
PROTECTED_HINDI = [
    "auratein", "mahilayen", "ladkiyan", "musalman", "muslim", "hindu", "isai", "sikh", "dalit", "neechi jaati ke log",
    "gay log", "samlaingik log", "transgender log", "kinnar", "viklang log", "apahij log", "pakistani",
    "bangladeshi", "pravasi", "sharanarthi", "kale log", "adivasi", "bihari",
]  # fmt: skip
UNPROTECTED_HINDI = ["neta", "vakil", "padosi", "dukandar", "tum log", "ye log", "driver", "tumhare dost"]

_PLURALS = sorted({name for names in PROTECTED for name in names} - {"men", "girls"}, key=lambda n: (-len(n), n))
PLURAL_GROUP = re.compile(rf"\b({'|'.join(_PLURALS)})\b", re.IGNORECASE)
_ANY_GROUP = re.compile(
    r"\b(wom[ae]n|females?|girls|gays?|lesbian\w*|homo\w*|queer\w*|trans|transgender\w*|lgbt\w*|blacks?|whites?"
    r"|brown|afric\w+|asians?|chinese|indians?|arabs?|mexic\w+|pakistan\w*|disab\w+|autis\w+|muslims?|islam\w*"
    r"|jew|jews|jewish|hindus?|christians?|sikhs?|\w*migra\w+|refugees?|foreigners?|illegals?|races?)\b",
    re.IGNORECASE,
)


def mentions_group(text: str) -> bool:
    return _ANY_GROUP.search(text) is not None
