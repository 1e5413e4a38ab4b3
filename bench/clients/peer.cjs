// Executes a script (script.ts) on Node, with the client module that its first argument names.
// peer.ts describes the other arguments, and the output.
//
// A client module exports a function of the servers, the session timeout and a callback for each
// delivery. It returns `start`, which takes a client's id, path, data and watched path, and resolves
// to that client's close function once the client is registered and has listed. `createParents` is
// optional.
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const process = require("node:process");
const { setTimeout: sleep } = require("node:timers/promises");

const [clientModule, script, servers, ...numbers] = process.argv.slice(2);
const [sessionMs, warmupDeliveries, timelineDeliveries, idleMs] = numbers.map(Number);
const WARMUP_CONCURRENCY = 200;

const library = require(clientModule)(servers, sessionMs, countDelivery);
/** By client id: a promise of its close function. */
const [consumers, providers] = [new Map(), new Map()];
let deliveries = 0;
let waiter;

function countDelivery() {
  if (++deliveries === waiter?.count) waiter.resolve();
}

function waitForDeliveries(count) {
  return deliveries >= count || new Promise((resolve) => waiter = { count, resolve });
}

function startClient([, , id, path, data, watchedPath]) {
  const started = library.start(id, path, data, watchedPath);
  (watchedPath ? consumers : providers).set(id, started);
  return started;
}

async function closeClient(clients, id) {
  const started = clients.get(id);
  clients.delete(id);
  const close = await started;
  await close();
}

async function printAndWait(line) {
  console.log(line);
  await once(process.stdin, "data");
}

async function main() {
  const lines = readFileSync(script, "utf8").split("\n").map((line) => line.split("\t"));
  const filterLines = (...kinds) => lines.filter(([kind]) => kinds.includes(kind));
  await library.createParents?.(filterLines("parent").map(([, path]) => path));

  const warmupQueue = filterLines("warm").values();
  await Promise.all(Array.from({ length: WARMUP_CONCURRENCY }, async () => {
    for (const line of warmupQueue) await startClient(line);
  }));
  await waitForDeliveries(warmupDeliveries);

  const begin = performance.now();
  for (const line of filterLines("start", "stop")) {
    const [kind, at, id] = line;
    const delayMs = begin + Number(at) - performance.now();
    if (delayMs > 0) await sleep(delayMs);
    if (kind === "start") startClient(line);
    else closeClient(providers, id);
  }
  await waitForDeliveries(warmupDeliveries + timelineDeliveries);
  const convergedMs = performance.now() - begin;
  await sleep(idleMs);
  await printAndWait(`${deliveries - warmupDeliveries} ${convergedMs}`);

  for (const clients of [consumers, providers]) {
    await Promise.all([...clients.keys()].map((id) => closeClient(clients, id)));
  }
  await printAndWait("closed");
  process.exit();
}

main();
