// Uses the Node driver as an application would. Arguments: the port, and a keyspace.
"use strict";

const assert = require("node:assert/strict");
const { Client, mapping, types } = require("cassandra-driver");

const READINGS = 300;
const PATIENCE_MS = 60_000;
const PREPARED = { prepare: true };

async function readsTheSchema(client) {
  const table = await client.metadata.getTable(client.keyspace, "readings");
  assert.equal(table.partitionKeys[0].name, "sensor");
  assert.deepEqual(table.clusteringOrder, ["DESC"]);
}

async function mapsObjects(client) {
  const person = {
    name: "Zoë",
    born: new Date(1700000000123),
    balance: types.BigDecimal.fromString("-12.50"),
    tags: ["a", "b"],
    scores: { x: 1 },
    home: { street: "Elm Street", number: 7 },
  };
  const people = new mapping.Mapper(client).forModel("people");
  await people.insert(person);
  const found = await people.get({ name: "Zoë" }, { fields: Object.keys(person) });
  assert.equal(JSON.stringify(found), JSON.stringify(person));
}

async function pagesThroughConcurrentWrites(client) {
  const times = [...Array(READINGS).keys()];
  const insert = "INSERT INTO readings (sensor, at) VALUES (1, ?)";
  await Promise.all(times.map((at) => client.execute(insert, [at], PREPARED)));

  const rows = await client.execute("SELECT at FROM readings WHERE sensor = 1", [], {
    fetchSize: 7,
  });
  assert.equal(rows.rowLength, 7);
  const found = [];
  for await (const row of rows) found.push(row.at);
  assert.deepEqual(found, times.reverse());
}

async function appliesConditionalBatchOnce(client) {
  const batch = [
    { query: "INSERT INTO readings (sensor, at) VALUES (2, ?) IF NOT EXISTS", params: [1] },
    { query: "INSERT INTO readings (sensor, at) VALUES (2, :at)", params: { at: 2 } },
  ];
  assert.equal((await client.batch(batch, PREPARED)).wasApplied(), true);
  assert.equal((await client.batch(batch, PREPARED)).wasApplied(), false);
}

async function seesAddedColumn(client) {
  const select = () => client.execute("SELECT * FROM readings WHERE sensor = ?", [2], PREPARED);
  assert.equal((await select()).columns.length, 3);
  await client.execute("ALTER TABLE readings ADD note text");
  assert.equal((await select()).columns.length, 4);
}

async function tellsErrorsApart(client) {
  await assert.rejects(client.execute("CREATE TABLE readings (k int PRIMARY KEY)"), {
    code: types.responseErrorCodes.alreadyExists,
    table: "readings",
  });
}

async function main(port, keyspace) {
  const client = new Client({
    contactPoints: [`127.0.0.1:${port}`],
    localDataCenter: "datacenter1",
    keyspace,
    socketOptions: { connectTimeout: PATIENCE_MS, readTimeout: PATIENCE_MS },
  });
  try {
    await client.connect();
    await readsTheSchema(client);
    await mapsObjects(client);
    await pagesThroughConcurrentWrites(client);
    await appliesConditionalBatchOnce(client);
    await seesAddedColumn(client);
    await tellsErrorsApart(client);
    console.log("passed");
  } finally {
    await client.shutdown();
  }
}

main(...process.argv.slice(2));
