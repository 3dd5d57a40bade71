// Statements to try in the console. Each step is put in the editor, and runs only when asked to.

const createPrices = (keyspace, copies) => `CREATE KEYSPACE IF NOT EXISTS ${keyspace}
  WITH replication = {'class': 'SimpleStrategy', 'replication_factor': ${copies}};
CREATE TABLE IF NOT EXISTS ${keyspace}.prices (item text PRIMARY KEY, cents int);`;
const READ = "SELECT cents FROM demo.prices WHERE item = 'milk';";

const STALE_READ = [
  {
    say: "Make a table with three copies of each row, and give all three a price.",
    script: `${createPrices("demo", 3)}
CONSISTENCY ALL;
INSERT INTO demo.prices (item, cents) VALUES ('milk', 100);`,
  },
  {
    say: "Cut node3 off from the others. It goes on running, and clients can still reach it.",
    script: "partition node3",
  },
  {
    say:
      "Raise the price through node1. At ONE a single replica is enough, so the write " +
      "succeeds without node3. Node1 keeps a hint for it.",
    script: `connect node1
CONSISTENCY ONE;
UPDATE demo.prices SET cents = 120 WHERE item = 'milk';`,
  },
  {
    say: "Now ask node3, also at ONE. Which price will it give?",
    script: `connect node3\n${READ}`,
  },
  {
    say:
      "That was a stale read. The write waited for one replica and the read asked one. 1 + 1 " +
      "is not more than 3, so they need not meet. What if the read insists on a majority?",
    script: `CONSISTENCY QUORUM;\n${READ}`,
    fails: true,
  },
  {
    say:
      "Node3 cannot reach a majority, so it refuses: fresh or available, but not both. Mend " +
      "the links, and node1 delivers its hint.",
    script: "heal",
  },
  {
    say: "Ask node3 at ONE again. It has caught up: that is eventual consistency.",
    script: `CONSISTENCY ONE;\n${READ}`,
  },
];

const DOCUMENTS = [
  {
    say: "Store some documents. They need no schema.",
    script: `use demo
db.people.insertMany([{name: "Ada", age: 36}, {name: "Bo", age: 19}, {name: "Cy", age: 22}])`,
  },
  {
    say: "Without an index, the query examines every document. The trace says so.",
    script: "db.people.find({age: {$gt: 21}})",
  },
  {
    say: "With one, it walks only the keys between its bounds.",
    script: "db.people.createIndex({age: 1})\ndb.people.find({age: {$gt: 21}})",
  },
  { say: "See the keys that all this has left in the engine.", script: "inspect demo.people" },
];

const TOMBSTONES = [
  {
    say: "Make a table, and write a row.",
    script: `${createPrices("notes", 1)}
INSERT INTO notes.prices (item, cents) VALUES ('tea', 250);`,
  },
  {
    say: "Delete the row and read it. The trace shows what the read had to skip.",
    script: `DELETE FROM notes.prices WHERE item = 'tea';
SELECT * FROM notes.prices WHERE item = 'tea';`,
  },
  { say: "The deletion is itself a write: a tombstone.", script: "inspect notes.prices" },
];

const SHARDING = [
  {
    say: "Shard a collection by the hash of its key, and give it some documents.",
    script: `use test
db.adminCommand({shardCollection: "test.events", key: {_id: "hashed"}})
db.events.insertMany([${Array.from({ length: 24 }, (_, i) => `{_id: ${i}}`).join(", ")}])`,
  },
  { say: "A query for one key goes to one shard.", script: "db.events.find({_id: 7})" },
  { say: "A query for a range has to ask them all.", script: "db.events.find({_id: {$lt: 3}})" },
];

/** They all write, so a server with lasting data is offered none. */
export function examplesFor({ is_temporary, clusters }) {
  if (!is_temporary) return [];
  const nodes = clusters.find((picture) => picture.ring)?.nodes.map(({ name }) => name);
  return [
    nodes?.join() === "node1,node2,node3" && { title: "A stale read", steps: STALE_READ },
    clusters.some((picture) => "sharding" in picture) && { title: "Sharding", steps: SHARDING },
    { title: "Documents and an index", steps: DOCUMENTS },
    { title: "A tombstone", steps: TOMBSTONES },
  ].filter(Boolean);
}
