"""SeaweedFS as an S3 server that checks signatures."""

import contextlib
import json

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.servers.process import Server
from tests.support import free_port, need

SECRET = "hunter2-s3"
BUCKETS = ("uploads", "private", "cleaned")


class Seaweed(Server):
    def __init__(self, folder):
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        user = {"name": "worker", "credentials": [{"accessKey": "worker", "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "worker",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        config = Config(
            retries={"total_max_attempts": 1}, read_timeout=20, request_checksum_calculation="when_required"
        )
        self.client = boto3.client("s3", "us-east-1", None, True, None, endpoint, "worker", SECRET, config=config)
        options = ports | {"dir": folder, "ip": "127.0.0.1", "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
        options |= {"volume.max": 64, "master.volumeSizeLimitMB": 128, "master.telemetry": "false"}
        command = [need("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        super().__init__(command, folder / "weed.log", self._takes_writes)

    def _takes_writes(self):
        with contextlib.suppress(BotoCoreError, ClientError):
            for bucket in set(BUCKETS) - {each["Name"] for each in self.client.list_buckets()["Buckets"]}:
                self.client.create_bucket(Bucket=bucket)
            return self.client.put_object(Bucket="private", Key="probe", Body=bytes(4096))

    def keys(self, bucket):
        return [each["Key"] for each in self.client.list_objects_v2(Bucket=bucket).get("Contents", ())]
