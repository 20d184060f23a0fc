"""A platform's side of the `posts` topic: `python producer.py BROKERS TOPIC ID REVISION [TEXT [PICTURE...]]`.

With no text, the post is deleted.
"""

import base64
import json
import sys
from pathlib import Path

from confluent_kafka import Producer

brokers, topic, post_id, revision, *content = sys.argv[1:]
value = None
if content:
    media = [{"data": base64.b64encode(Path(file).read_bytes()).decode()} for file in content[1:]]
    value = json.dumps({"id": post_id, "revision": int(revision), "text": content[0], "media": media})

# Keyed by id, with Java's partitioner, so that one post's edits and its deletion stay in order whoever sends them.
producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True, "partitioner": "murmur2_random"})
errors = []
producer.produce(topic, value, post_id, on_delivery=lambda error, _: errors.append(error))
if producer.flush(30) or errors[0]:
    sys.exit(f"Not sent: {errors[0] if errors else 'no answer'}")
