"""Makes the mongod on the given loopback port the primary of a one-member replica set."""

import sys
import time
from typing import Any

from pymongo import MongoClient

ELECTION_TIMEOUT_SECONDS = 60


def main(port: int) -> None:
    client: MongoClient[dict[str, Any]] = MongoClient("127.0.0.1", port, directConnection=True)
    members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
    client.admin.command("replSetInitiate", {"_id": "referee", "members": members})

    deadline = time.monotonic() + ELECTION_TIMEOUT_SECONDS
    while not client.admin.command("hello")["isWritablePrimary"]:
        if time.monotonic() > deadline:
            sys.exit("MongoDB did not become primary")
        time.sleep(0.1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
