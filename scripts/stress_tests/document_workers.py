"""The clients of the document layer that `crashes` interrupts."""

from typing import Any

from bare_clients import Document, Mongo
from stress_tests.clients import Transaction
from stress_tests.server import Server, expect_equal
from stress_tests.worker import State, Worker, text_of

# An index on all the tags has more entries than one turn can build, so writes get in between.
ITEMS, TAGS_IN_ITEM = 160, 50
BATCH_SIZE = 5


def item(key: int, value: int) -> Document:
    tags = [value % 1000 + place for place in range(TAGS_IN_ITEM)]
    return {"_id": key, "value": value, "tags": tags, "text": text_of(value)}


def check_index(mongo: Mongo, collection: str, index: str, entries_for_each: int = 1) -> None:
    """The index, which has the field `value`, must list each document and nothing else."""
    stored = mongo.read(find=collection, projection={"value": 1}, hint={"$natural": 1})
    values = sorted(document["value"] for document in stored)
    walk: dict[str, Any] = {"find": collection, "hint": index, "returnKey": True}
    expect_equal([key["value"] for key in mongo.read(**walk)], values, f"the index {index}")
    work = mongo.command(explain=walk, verbosity="executionStats")["executionStats"]
    expect_equal(work["totalKeysExamined"], len(values) * entries_for_each, f"entries of {index}")


class DocumentWorker(Worker):
    database = "crashes"

    def connect(self, server: Server) -> None:
        self.mongo = server.mongo(self.database)

    def create_index(self, collection: str, name: str, *fields: str, unique: bool = False) -> None:
        index = {"name": name, "key": dict.fromkeys(fields, 1), "unique": unique}
        self.mongo.command(createIndexes=collection, indexes=[index])


class DocumentWriter(DocumentWorker):
    """Its state is each item's value."""

    def create(self) -> None:
        self.create_index("items", "unique", "value", unique=True)
        self.insert("documents: insert of several", list(range(ITEMS)))

    def step(self) -> None:
        key = self.chance.randrange(ITEMS)
        if key not in self.state:
            self.insert("documents: insert", [key])
        elif (absent := sorted(set(range(ITEMS)) - set(self.state)))[BATCH_SIZE:]:
            self.insert("documents: insert of several", absent[:BATCH_SIZE])
        elif self.chance.random() < 0.4:
            with self.attempt("documents: delete", {key: None}):
                self.mongo.command(delete="items", deletes=[{"q": {"_id": key}, "limit": 1}])
        else:
            value = self.new_value()
            change = {"q": {"value": self.state[key]}, "u": {"$set": item(key, value)}}
            with self.attempt("documents: update", {key: value}):
                self.mongo.command(update="items", updates=[change])

    def insert(self, kind: str, keys: list[int]) -> None:
        values = {key: self.new_value() for key in keys}
        documents = [item(*pair) for pair in values.items()]
        with self.attempt(kind, *({key: value} for key, value in values.items())):
            self.mongo.command(insert="items", documents=documents)

    def read(self) -> State:
        found = list(self.mongo.read(find="items"))
        for document in found:
            expect_equal(document, item(document["_id"], document["value"]), "a document")
        by_id = self.mongo.read(find="items", hint="_id_", returnKey=True)
        keys = sorted(document["_id"] for document in found)
        expect_equal([entry["_id"] for entry in by_id], keys, "the index _id_")
        check_index(self.mongo, "items", "unique")
        return {document["_id"]: document["value"] for document in found}


class DocumentIndexer(DocumentWorker):
    """Builds and drops an index on the writer's items."""

    is_heavy = True

    def step(self) -> None:
        if self.state:
            with self.attempt("documents: drop of an index", {"passing": None}):
                self.mongo.command(dropIndexes="items", index="passing")
        else:
            with self.attempt("documents: index build", {"passing": True}):
                self.create_index("items", "passing", "value", "tags")

    def read(self) -> State:
        if all(index["name"] != "passing" for index in self.mongo.read(listIndexes="items")):
            return {}
        check_index(self.mongo, "items", "passing", TAGS_IN_ITEM)
        return {"passing": True}


class Transactor(DocumentWorker):
    """Each transaction changes documents in two collections."""

    COLLECTIONS = "left", "right"
    KEYS = 20

    def create(self) -> None:
        for collection in self.COLLECTIONS:
            self.create_index(collection, "value", "value")

    def step(self) -> None:
        transaction = Transaction(self.mongo, self.chance)
        changes: State = {}
        padding = self.padding()
        for collection in self.COLLECTIONS:
            updates = []
            for key in self.chance.sample(range(self.KEYS), 2):
                value = changes[collection, key] = self.new_value()
                document = {"value": value, "padding": padding}
                updates.append({"q": {"_id": key}, "u": document, "upsert": True})
            with self.attempt("documents: open transaction"):
                transaction.command(update=collection, updates=updates)
        if self.chance.random() < 0.2:
            with self.attempt("documents: open transaction"):
                transaction.abort()
        else:
            with self.attempt("documents: commit of a transaction", changes):
                transaction.commit()

    def read(self) -> State:
        found = {}
        for collection in self.COLLECTIONS:
            check_index(self.mongo, collection, "value")
            for document in self.mongo.read(find=collection, projection={"value": 1}):
                found[collection, document["_id"]] = document["value"]
        return found


class CollectionDropper(DocumentWorker):
    """Its state is the ids in each collection of a database that comes and goes."""

    database = "passing"

    def step(self) -> None:
        name, other = self.chance.sample(["a", "b", "c"], 2)
        if name not in self.state:
            ids = [self.new_value() for _ in range(BATCH_SIZE)]
            steps = ({name: ids[:count]} for count in range(BATCH_SIZE + 1))
            with self.attempt("documents: new collection", *steps):
                self.mongo.command(insert=name, documents=[{"_id": each} for each in ids])
            return
        match self.chance.choice(["rename", "out", "drop", "drop all"]):
            case "rename":
                paths = {"renameCollection": f"passing.{name}", "to": f"passing.{other}"}
                with self.attempt("documents: rename", {name: None, other: self.state[name]}):
                    self.mongo.command(**paths, dropTarget=True, **{"$db": "admin"})
            case "out":
                with self.attempt("documents: $out", {other: self.state[name]}):
                    self.mongo.command(aggregate=name, pipeline=[{"$out": other}], cursor={})
            case "drop":
                with self.attempt("documents: drop", {name: None}):
                    self.mongo.command(drop=name)
            case "drop all":
                with self.attempt(
                    "documents: drop", *({each: None} for each in sorted(self.state))
                ):
                    self.mongo.command(dropDatabase=1)

    def read(self) -> State:
        names = [each["name"] for each in self.mongo.read(listCollections=1, nameOnly=True)]
        return {name: [each["_id"] for each in self.mongo.read(find=name)] for name in names}
