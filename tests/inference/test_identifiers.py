"""The numbers here are issuers' published test numbers, or were made up to pass their checks."""

import pytest

from inference.text.identifiers import identifiers


@pytest.mark.parametrize(
    ("before", "number"),
    [
        ("hello", "4111 1111 1111 1111"),
        ("hello", "4111111111111111"),
        ("hello 12", "5555-5555-5555-4444"),
        ("hello", "4111.1111.1111.1111"),
        ("hello", "3782 822463 10005"),
        ("hello", "４１１１ １１１１ １１１１ １１１１"),
        ("hello", "४१११ ११११ ११११ ११११"),
        ("hello", "4111<b></b>1111&nbsp;1111\u200b1111"),
        ("hello", "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1"),
        ("her card", "41 11 11 11 11 11 11 11"),
        ("hello", "DE89 3704 0044 0532 0130 00"),
        ("hello", "gb82west12345698765432"),
        ("hello", "BE68 5390 0754 7034"),
        ("hello", "536-90-4399"),
        ("his SSN is", "536904399"),
        ("olá", "390.533.447-05"),
        ("hello", "2341 2341 2346"),
        ("你好", "360426199101010071"),
        ("hola", "54362315K"),
        ("ihre Steuer-ID", "36 574 261 809"),
    ],
)
def test_a_number_is_found_by_its_form_and_check_digits(before, number):
    text = f"{before} {number} and so on"
    assert [text[start:end] for start, end in identifiers(text)] == [number]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "DE88 3704 0044 0532 0130 00",
        "order number 4111111111111111 has shipped",
        "https://example.org/status/4111111111111111",
        "pi is not 3.4111111111111111",
        "champions in 2016 2017 2018 2019 2020 2021 2022 2023 2024 2025",
        "call 020 7946 0958 or 555-123-4567, 536904399 views",
    ],
)
def test_other_numbers_are_left(text):
    assert not identifiers(text)
