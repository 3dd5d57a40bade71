// Takes orders until its input ends, whatever becomes of the primary, and then says what it finds.
// Arguments: the URI, and a database.
"use strict";

const { MongoClient, MongoNetworkError } = require("mongodb");

const PRIMARY_STEPPED_DOWN = 189;

// The driver retries by itself, with two exceptions. Real MongoDB may refuse a write during a
// step-down without saying that it can be retried. And when a primary crashes, the driver may see its
// monitor's connection close before the write's. It then takes the write's error for stale, and does
// not label it as retryable. That happens with real MongoDB as it does with Gemel.
async function write(attempt, isDone) {
  try {
    await attempt();
  } catch (error) {
    if (error.code !== PRIMARY_STEPPED_DOWN && !(error instanceof MongoNetworkError)) throw error;
    if (!(await isDone())) await attempt();
  }
}

async function takeOrder(client, database, number) {
  const orders = database.collection("orders");
  const totals = database.collection("totals");
  const hasCounted = (_id) => () => totals.findOne({ _id, n: { $gt: number } });
  const sell = async (session) => {
    await totals.updateOne({ _id: "stock" }, { $inc: { n: -1 } }, { session });
    await totals.updateOne({ _id: "sold" }, { $inc: { n: 1 } }, { session });
  };

  await write(
    () => orders.insertOne({ _id: number }),
    () => orders.findOne({ _id: number }),
  );
  await write(() => totals.updateOne({ _id: "orders" }, { $inc: { n: 1 } }), hasCounted("orders"));
  await write(() => client.withSession((session) => session.withTransaction(sell)), hasCounted("sold"));
}

async function main(uri, name) {
  const client = await MongoClient.connect(uri);
  const database = client.db(name);
  await database.collection("totals").insertMany(["orders", "stock", "sold"].map((_id) => ({ _id, n: 0 })));
  const stream = database.collection("orders").watch([], { maxAwaitTimeMS: 20 });
  await stream.tryNext();

  let isOpen = true;
  process.stdin.on("end", () => (isOpen = false)).resume();
  const seen = [];
  while (isOpen) {
    await takeOrder(client, database, seen.length);
    seen.push((await stream.next()).documentKey._id);
  }

  const totals = await database.collection("totals").find().sort({ _id: 1 }).toArray();
  const stored = await database.collection("orders").countDocuments();
  console.log(JSON.stringify({ seen, stored, totals: totals.map((total) => total.n) }));
  await client.close();
}

main(process.argv[2], process.argv[3]);
