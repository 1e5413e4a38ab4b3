import assert from "node:assert/strict";
import { TestHosts } from "../client/host_testing.ts";
import { Loopback, RecordingHandler, waitUntil } from "../network/loopback_testing.ts";
import { LOOPBACK } from "../network/socket.ts";
import { createTimeline, FLEET, loadTestPlan } from "../scenario/scenario_testing.ts";
import { computeFilesPerClient, getClientEndpoints } from "./assignments.ts";

/** Returns the source addresses of three connections, for the given `clients` and `namespace`. */
async function listSourceAddresses(fleet) {
  await using loopback = new Loopback();
  const { port, accepted } = await loopback.listen();
  const topology = { servers: [{ endpoint: { host: LOOPBACK, port } }] };
  await using hosts = new TestHosts(getClientEndpoints(topology, { ports: 1000, ...fleet }));
  for (let i = 0; i < 3; i++) hosts.add().host.connect(0, new RecordingHandler());
  await waitUntil(() => accepted.length === 3);
  return [...new Set(accepted.map(({ socket }) => socket.remoteAddress))].sort();
}

Deno.test("a fleet that could exhaust the local ports connects from many addresses", {
  ignore: Deno.build.os !== "linux",
}, async () => {
  const sources = await listSourceAddresses({ clients: 1000, namespace: "" });
  assert.deepEqual(sources, ["127.0.2.2", "127.0.2.3", "127.0.2.4"]);
});

Deno.test("a smaller fleet, or one on an existing cluster, connects from one address", async () => {
  assert.deepEqual(await listSourceAddresses({ clients: 500, namespace: "" }), [LOOPBACK]);
  assert.deepEqual(await listSourceAddresses({ clients: 5000, namespace: "run-1" }), [LOOPBACK]);
});

Deno.test("files are reserved for the sockets that the timeline can leave open", () => {
  const computeFiles = (step) => computeFilesPerClient(loadTestPlan(FLEET + createTimeline(step)));
  assert.equal(computeFiles("at: 0s, do: update, who: base"), 1);
  assert.equal(computeFiles("at: 0s, do: crash, who: base, count: 6"), 2);
  assert.equal(computeFiles("at: 0s, do: partition, who: web, for: 1s"), 3);
});
