"""Transactions and change streams through `kill -9`, and what a server on --dir allows."""

import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress

import pymongo
import pytest

from gemel_server import GemelServer, on_engine
from waiting import eventually

ACCOUNTS = 10
OPENING_BALANCE = 100
TELLERS = 4
CRASHES = 3


class Bank:
    """Its clients stay connected to one port, and carry on when the server is back."""

    def __init__(self, client):
        self.client = client
        self.accounts, self.ledger = client.bank.accounts, client.bank.ledger
        self.accounts.insert_many({"_id": i, "balance": OPENING_BALANCE} for i in range(ACCOUNTS))
        client.bank.create_collection("ledger")
        self.acknowledged = []
        self.closing = threading.Event()

    def transfer(self, entry, session):
        for account, sign in (entry["from"], -1), (entry["to"], 1):
            change = {"$inc": {"balance": sign * entry["amount"]}}
            self.accounts.update_one({"_id": account}, change, session=session)
        self.ledger.insert_one(entry, session=session)

    def run_teller(self, teller):
        dice = random.Random(teller)
        with self.client.start_session() as session:
            while not self.closing.is_set():
                source, target = dice.sample(range(ACCOUNTS), 2)
                entry = {"_id": dice.getrandbits(60), "from": source, "to": target, "amount": 7}
                session.with_transaction(lambda _, entry=entry: self.transfer(entry, session))
                self.acknowledged.append(entry["_id"])

    def run_auditor(self):
        def total(session):
            return sum(account["balance"] for account in self.accounts.find(session=session))

        totals = set()
        with self.client.start_session() as session:
            while not self.closing.wait(0.005):
                totals.add(session.with_transaction(total))
        return totals

    def follow(self, token):
        """The ledger's ids as a stream gives them, up to the entry that closes it."""
        seen = []
        while "closed" not in seen:
            with (
                suppress(pymongo.errors.ConnectionFailure),
                self.ledger.watch(resume_after=token) as stream,
            ):
                while "closed" not in seen:
                    event = next(stream)
                    seen.append(event["documentKey"]["_id"])
                    token = event["_id"]
        return seen[:-1]

    def await_transfers(self, count):
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal)


@pytest.mark.parametrize("engine", ["lmdb", "rocksdb"])
def test_transfers_and_their_stream_survive_being_killed(tmp_path, engine):
    with ExitStack() as stack:

        def serve(port):
            options = ["--dir", tmp_path, *on_engine(engine)]
            return stack.enter_context(GemelServer(*options, mongo_port=port))

        server = serve(0)
        bank = Bank(stack.enter_context(pymongo.MongoClient(server.mongo_uri)))
        with bank.ledger.watch() as stream:
            start = stream.resume_token
        with ThreadPoolExecutor(TELLERS + 2) as pool:
            tellers = [pool.submit(bank.run_teller, teller) for teller in range(TELLERS)]
            auditor, follower = pool.submit(bank.run_auditor), pool.submit(bank.follow, start)
            try:
                for _ in range(CRASHES):
                    bank.await_transfers(50)
                    server.kill()
                    server = serve(server.mongo_port)
                bank.await_transfers(50)
            finally:
                bank.closing.set()
                wait(tellers)
                bank.ledger.insert_one({"_id": "closed"})
        for teller in tellers:
            teller.result()

        assert auditor.result() == {ACCOUNTS * OPENING_BALANCE}
        entries = list(bank.ledger.find({"amount": {"$exists": True}}))
        assert sorted(entry["_id"] for entry in entries) == sorted(bank.acknowledged)
        assert sorted(follower.result()) == sorted(bank.acknowledged)
        balances = [OPENING_BALANCE] * ACCOUNTS
        for entry in entries:
            balances[entry["from"]] -= entry["amount"]
            balances[entry["to"]] += entry["amount"]
        assert [account["balance"] for account in bank.accounts.find().sort("_id")] == balances
        bank.client.close()


def test_a_server_on_a_folder_refuses_fail_points_unless_allowed(tmp_path):
    def configure(*options):
        with (
            GemelServer("--dir", tmp_path, *options) as server,
            pymongo.MongoClient(server.mongo_uri) as client,
        ):
            return client.admin.command("configureFailPoint", "failCommand", mode="off")

    with pytest.raises(pymongo.errors.OperationFailure, match="--allow-test-controls"):
        configure()
    assert configure("--allow-test-controls")["ok"] == 1


def test_a_driver_stays_on_a_forwarded_port():
    carried = bytearray()

    def carry(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                carried.extend(data)
                target.sendall(data)

    def forward(door, port, stack):
        with suppress(OSError):
            while True:
                near = stack.enter_context(door.accept()[0])
                far = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                for ends in (near, far), (far, near):
                    threading.Thread(target=carry, args=ends, daemon=True).start()

    with GemelServer("--temp") as server, ExitStack() as stack:
        door = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=forward, args=(door, server.mongo_port, stack), daemon=True).start()
        with pymongo.MongoClient("127.0.0.1", door.getsockname()[1]) as client:
            client.shop.orders.insert_one({"_id": "through the door"})
    assert b"through the door" in carried
    assert b"txnNumber" in carried
