import { equal, match } from "node:assert/strict";
import { CliProcess } from "../support/cli.ts";

const LEASE = { lease: "2s", renewEvery: "500ms" };
/** An admin client that tried the paused server would time out after 5 s or more, and miss this. */
const WINDOW_MS = 4500;

/** `at` is late enough for an election, in case the paused server was the leader. */
const CASES = {
  zookeeper: {
    registry: { servers: 3, config: { "group.1": "1:2:3", "weight.1": 0 } },
    // The admin client's timeout is a third of this.
    client: { sessionTimeout: "15s" },
    paused: "server-1",
    serving: "server-3",
    at: 0,
  },
  etcd: {
    registry: { servers: 3, config: { "election-timeout": 500, "heartbeat-interval": 50 } },
    // A leader that is paused for longer than a lease revokes the lease when it resumes.
    client: { ...LEASE, lease: "9s" },
    paused: "server-1",
    serving: "server-3",
    at: 2000,
  },
  kafka: {
    registry: { servers: 1, centres: 2, heap: "256MB" },
    client: LEASE,
    paused: "centre-1",
    serving: "centre-2",
    at: 0,
  },
};

for (const [type, { registry, client, paused, serving, at }] of Object.entries(CASES)) {
  Deno.test(`${type}: evict and expire apply once, and do not wait for a paused server`, async () => {
    const steps = type === "kafka" ? ["evict"] : ["evict", "expire"];
    const group = { count: 1, servers: [serving] };
    const check = `dropout.count == ${steps.length}`;
    await using run = CliProcess.startScenario({
      registry: { type, ...registry },
      client,
      providers: Object.fromEntries(steps.map((step) => [step, group])),
      consumers: { web: group },
      timeline: [
        { at: "0s", do: "pause", who: paused, for: `${at + WINDOW_MS + 500}ms` },
        ...steps.map((step) => ({ at: `${at}ms`, do: step, who: step })),
      ],
      gates: [check, { check, from: "0s", to: `${at + WINDOW_MS}ms` }],
    });
    await run.waitForExit(0);
  });
}

Deno.test("eureka: evict does not wait for the provider's own server while that is paused", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "eureka", servers: 2 },
    client: { heartbeat: "1s", lease: "8s", fetchEvery: "300ms" },
    providers: { app: { count: 1, servers: ["server-1"] } },
    consumers: { web: { count: 1, servers: ["server-2"] } },
    timeline: [
      { at: "0s", do: "pause", who: "server-1", for: `${WINDOW_MS + 500}ms` },
      { at: "0s", do: "evict", who: "app" },
    ],
    gates: [{ check: "dropout.count == 1", from: "0s", to: `${WINDOW_MS}ms` }],
  });
  await run.waitForExit(0);
});

Deno.test("the proof of a delayed evict includes the time until it was applied", async () => {
  await using run = CliProcess.startScenario({
    registry: { type: "etcd", servers: 1 },
    client: { ...LEASE, lease: "5s" },
    providers: { app: { count: 1 } },
    consumers: { web: { count: 1 } },
    timeline: [
      { at: "0s", do: "pause", who: "servers", for: "2s" },
      { at: "800ms", do: "evict", who: "app" },
    ],
  });
  const { evidence, proof } = (await run.waitForExit(0)).steps[1];
  equal(evidence.clients.evict.applied, 1);
  match(proof, /\b[\d.]+ s$/);
});
