import pytest
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from streams.kafka import batches
from streams.kafka.batches import Batches, Undecodable
from tests.streams.raw import BAD_HEADERS, CODECS, batch

THREE = [(b"a", b"first", []), (None, b"second", [*BAD_HEADERS, (b"b3", b"\xff")]), (b"c", None, [(None, b"x")])]


def read(data):
    fetched, records = Batches(data), []
    while fetched.has_next():
        records += fetched.next_batch()
    return records


@pytest.mark.parametrize("compression", CODECS)
def test_a_record_loses_only_the_headers_whose_names_are_not_text(compression):
    records = read(batch(THREE, compression, offset=7))
    assert [(r.offset, r.key, r.value) for r in records] == [(7, b"a", b"first"), (8, None, b"second"), (9, b"c", None)]
    assert records[1].headers == [("", None), ("baggage", None), ("b3", b"\xff")]


def test_a_batch_that_the_fetch_cut_short_is_left_for_the_next():
    assert len(read(batch(THREE) + batch(THREE, offset=3)[:-1])) == 3


def test_the_records_before_the_damage_and_the_next_batch_are_read():
    records = read(batch(THREE, spoil=lambda body: body[:20]) + batch(THREE, offset=3))
    assert [record.checksum or record.offset for record in records] == [0, Undecodable(1, 2, "ValueError"), 3, 4, 5]


@given(st.sampled_from([*CODECS]), st.integers(21, 90), st.integers(1, 255))
def test_a_damaged_byte_costs_its_own_batch_and_says_so(compression, place, flip):
    damaged = bytearray(batch(THREE, compression))
    damaged[place] ^= flip
    stand_in, *rest = read(bytes(damaged) + batch(THREE, offset=3))
    assert stand_in.checksum.error == "WrongChecksumError" and [record.offset for record in rest] == [3, 4, 5]


@given(st.sampled_from([*CODECS]), st.binary(max_size=60))
def test_any_body_under_a_right_checksum_ends_inside_its_batch(compression, body):
    assert {record.offset for record in read(batch(THREE, compression, spoil=lambda _: body))} & {0, 1, 2}


@pytest.mark.parametrize("compression", ["gzip", "lz4", "zstd"])
def test_inflating_stops_at_the_limit(compression, monkeypatch):
    monkeypatch.setattr(batches, "_LARGEST_BATCH", 2**20)
    small, bomb = read(batch([(b"a", b"small", []), (b"b", bytes(2**21), [])], compression))
    assert small.value == b"small" and bomb.checksum == Undecodable(1, 1, "ValueError")


def test_one_fetch_of_well_compressed_posts_is_taken_a_part_at_a_time():
    assert len(read(b"".join(batch([(b"a", bytes(10 * 2**20), [])], "zstd", n) for n in range(5)))) == 2


def test_the_format_before_headers_is_read():
    builder = LegacyRecordBatchBuilder(magic=1, compression_type=0, batch_size=999)
    builder.append(0, 1, b"key", b"value")
    assert [(record.key, record.value) for record in read(bytes(builder.build()))] == [(b"key", b"value")]
