"""Decides where each partition is read from, and reports every record that will never be read.

Left alone, aiokafka jumps over what retention removed without a word, and carries an offset from a deleted topic
into a new one of the same name. All of this runs in the client's thread, and leans on aiokafka's internals.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import structlog
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError
from aiokafka.structs import TopicPartition

from moderation.operations.metrics import Loss
from streams.kafka.batches import Batches, Undecodable
from streams.kafka.crashes import CommitNote
from streams.kafka.ledger import Ledger
from streams.kafka.topic_id import topic_id

LOOK_EVERY = 3
"""Seconds between looks at the topic, for new partitions and for a new id."""

Fetched = Mapping[TopicPartition, list[Any]]

log = structlog.get_logger("streams.kafka")
fetcher.MemoryRecords = Batches


class PartitionReader:
    """Sets the positions of a client whose `auto_offset_reset` is `none`, and fetches through it."""

    def __init__(self, client: Any, topic: str, ledger: Ledger, count_loss: Callable[[Loss, int], None]) -> None:
        self._client, self._topic, self._ledger, self._count_loss = client, topic, ledger, count_loss
        self.notes: dict[int, CommitNote] = {}
        """What each partition's last owner left."""
        self.is_topic_missing = False
        self._assignment: Any = None
        self._topic_id: str | None = None
        self._unread: dict[int, range] = {}
        self._refetched: dict[TopicPartition, int] = {}

    async def read(self, fetch: Callable[[], Awaitable[Fetched]]) -> Fetched:
        """Fetch records, enter them in the ledger and return them."""
        if not self._has_positions():
            await self._seek_all()
            return {}
        try:
            fetched = await fetch()
        except NoOffsetForPartitionError:  # Of an assignment that is yet to be placed.
            return {}
        except OffsetOutOfRangeError as error:
            await self._recover(error.args[0])
            return {}
        # No await from here on: the positions must be those of this fetch.
        if not self._has_positions():
            return {}
        fetched = {place: self._decoded(place, records) for place, records in fetched.items()}
        for number, state in self._states().items():
            records = fetched.get(TopicPartition(self._topic, number), ())
            self._ledger.fetched(number, {each.offset: _size(each) for each in records}, state.position)
        for number, finished in self._ledger.committable().items():
            if unread := self._unread.get(number):
                self._unread[number] = range(max(finished, unread.start), unread.stop)
        return fetched

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY)
            if self._client.subscription():
                self._note_absence()
                with contextlib.suppress(KafkaError):
                    await self._check_identity()

    def _has_positions(self) -> bool:
        subscriptions = self._client._subscription
        return not subscriptions.reassignment_in_progress and subscriptions.subscription.assignment is self._assignment

    def _states(self) -> dict[int, Any]:
        states = {place.partition: self._assignment.state_value(place) for place in self._assignment.tps}
        return {number: state for number, state in states.items() if state.has_valid_position}

    async def _seek_all(self) -> None:
        """Seek each partition to its committed offset, which drops what was fetched before the topic's id was known."""
        subscriptions, assignment = self._client._subscription, self._client._subscription.subscription.assignment
        if subscriptions.reassignment_in_progress:
            return await asyncio.sleep(0.05)
        try:
            current = await self._read_topic_id()
            stored = await self._client._coordinator.fetch_committed_offsets(assignment.tps)
        except KafkaError as error:
            log.info("offsets_not_read", cause=type(error).__name__)
            return await asyncio.sleep(0.5)
        if not assignment.active:
            return None
        self._assignment, self.notes = assignment, {}
        for place in assignment.tps:
            note = CommitNote.read(stored[place].metadata if place in stored else "")
            if current and note.topic_id not in {None, current}:
                log.warning("offset_of_deleted_topic", topic=self._topic, partition=place.partition)
                note = CommitNote()
                self._client.seek(place, 0)
            elif place in stored:
                self._client.seek(place, stored[place].offset)
            else:
                self._seek_to_start(place)
            self.notes[place.partition] = note.model_copy(update={"topic_id": current or note.topic_id})
        return None

    async def _recover(self, out_of_range: dict[TopicPartition, int]) -> None:
        assignment = self._assignment
        with contextlib.suppress(KafkaError):  # The next fetch is out of range too.
            if await self._check_identity() and self._has_positions() and assignment is self._assignment:
                for place, offset in out_of_range.items():
                    self._seek_to_start(place, offset)

    def _seek_to_start(self, place: TopicPartition, wanted: int | None = None) -> None:
        state = self._assignment.state_value(place)

        def arrived(_: object) -> None:
            if wanted is None or not state.has_valid_position:
                return
            if state.position > wanted:
                self._report_loss("retention", place.partition, wanted, state.position - wanted)
            else:  # The log was truncated, or recreated on a broker that keeps no ids.
                log.warning("offset_past_the_end", topic=self._topic, partition=place.partition, offset=wanted)

        self._client._fetcher.request_offset_reset([place], fetcher.OffsetResetStrategy.EARLIEST).add_done_callback(
            arrived
        )

    def _decoded(self, place: TopicPartition, records: list[Any]) -> list[Any]:
        """Return the sound records. One that cannot be decoded is fetched once more before it counts as lost."""
        sound = []
        for record in records:
            if not isinstance(lost := record.checksum, Undecodable):
                sound.append(record)
            elif lost.first > self._refetched.get(place, -1):
                self._refetched[place] = lost.first
                self._client.seek(place, lost.first)
                break
            else:
                self._report_loss("undecodable", place.partition, lost.first, lost.count, error=lost.error)
        return sound

    async def _read_topic_id(self) -> str | None:
        coordinator = self._client._coordinator
        await coordinator.ensure_coordinator_known()
        current = await topic_id(self._client._client, coordinator.coordinator_id, self._topic)
        if current and self._topic_id not in {None, current}:
            log.warning("topic_recreated", topic=self._topic, id=current)
            for number, unread in self._unread.items():
                if unread:
                    self._report_loss("topic_deleted", number, unread.start, len(unread))
            self._unread, self._refetched = {}, {}
        self._topic_id = current or self._topic_id
        return current

    async def _check_identity(self) -> bool:
        """Return whether the positions are in today's topic. If not, ask for a rebalance, which starts over."""
        ends = {n: state.lso or 0 for n, state in self._states().items()} if self._has_positions() else {}
        current = await self._read_topic_id()
        if not current or not self._has_positions():
            return True
        if any(note.topic_id not in {None, current} for note in self.notes.values()):
            self._client._coordinator.request_rejoin()
            return False
        # Read before the id was, so they are the ends of this topic and not of a newer one.
        self._unread = {n: range(finished, ends.get(n, 0)) for n, finished in self._ledger.committable().items()}
        return True

    def _note_absence(self) -> None:
        is_missing = self._client.partitions_for_topic(self._topic) is None
        if is_missing and not self.is_topic_missing:
            log.error("topic_missing", topic=self._topic)
        self.is_topic_missing = is_missing

    def _report_loss(self, cause: Loss, partition: int, first: int, count: int, **more: str) -> None:
        log.error(
            "records_lost", cause=cause, records=count, topic=self._topic, partition=partition, offset=first, **more
        )
        self._count_loss(cause, count)


def _size(record: Any) -> int:
    parts = record.key, record.value, *(part for header in record.headers for part in header)
    return sum(len(part) for part in parts if part)


def keep_first_answer(client: Any) -> None:
    """Make aiokafka's fetcher ignore a second error for one partition, of which it would die.

    When a partition moves, both of its brokers may answer.
    Dropping the error loses nothing: if it still holds, the next fetch gives it again.
    """
    source, set_error = client._fetcher, client._fetcher._set_error
    source._set_error = lambda place, error: place in source._records or set_error(place, error)


def pace_metadata(client: Any) -> None:
    """Slow aiokafka's requests for a missing topic, which it would repeat as fast as the broker answers."""
    update = client._metadata_update

    async def paced(cluster: Any, topics: Any) -> Any:
        updated = await update(cluster, topics)
        if any(cluster.partitions_for_topic(topic) is None for topic in topics or ()):
            await asyncio.sleep(0.5)
        return updated

    client._metadata_update = paced
