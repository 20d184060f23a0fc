import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.consumer import Post


def verdict(revision, action, second, shadow=False):
    fields = {"decided_at": f"2026-12-25T10:00:{second:02}Z", "decision_id": f"{revision}-{action}", "shadow": shadow}
    return fields | {"revision": revision, "action": action}


def reviewed(revision, action, second, offset):
    return verdict(revision, action, second) | {"decided_by": "reviewer", "source": {"offset": offset}}


def cleaned(revision, status="cleaned"):
    return {"decision_id": f"{revision}-detox", "status": status, "shadow": False}


@pytest.mark.parametrize(
    ("records", "shown"),
    [
        ([verdict(0, "block", 9), verdict(1, "allow", 1)], "original"),
        ([verdict(0, "allow", 1), verdict(1, "error", 2)], "nothing"),
        ([verdict(0, "allow", 1), verdict(0, "error", 2), verdict(0, "block", 3, shadow=True)], "original"),
        ([verdict(0, "detox", 1), cleaned(0), verdict(0, "block", 2)], "nothing"),
        ([verdict(0, "detox", 1), cleaned(0), verdict(1, "detox", 2), cleaned(1), cleaned(1, "withheld")], cleaned(1)),
        ([verdict(0, "detox", 1), cleaned(0), verdict(1, "detox", 2), cleaned(1, "withheld")], "nothing"),
        ([verdict(0, "block", 9), reviewed(0, "block", 8, offset=1), reviewed(0, "allow", 2, offset=2)], "original"),
        ([reviewed(0, "allow", 9, offset=1), verdict(1, "block", 2)], "nothing"),
        ([verdict(0, "allow", 1), None], "nothing"),
    ],
)
@given(st.data())
def test_order_and_duplicates_change_nothing(records, shown, draws):
    post = Post()
    for record in draws.draw(st.permutations(records * 2)):
        post.receive(record)
    assert post.shown() == shown


def test_a_person_overrules_until_the_next_edit_which_waits_for_its_own_verdict():
    post = Post()
    post.overrule(0, allow=True)
    post.receive(verdict(0, "block", 5))
    assert post.shown() == "original"
    post.edited(1)
    post.receive(verdict(0, "allow", 6))
    assert post.shown() == "nothing"
