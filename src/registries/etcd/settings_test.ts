import assert from "node:assert/strict";
import { assertRejected } from "../../scenario/scenario_testing.ts";
import { computeTiming, presets, serverSchema } from "./settings.ts";

const findProblem = (config) => serverSchema.safeParse({ config }).error?.issues[0].message;

Deno.test("etcd's flags pass through, except for reserved ones", () => {
  assert.equal(findProblem({ "pre-vote": true, "auto-compaction-retention": "5m" }), undefined);
  for (
    const flag of [
      "listen-metrics-urls",
      "listen-client-http-urls",
      "initial-cluster-state",
      "discovery-srv",
      "config-file",
      "wal-dir",
      "peer-auto-tls",
      "enable-distributed-tracing",
    ]
  ) assert.match(findProblem({ [flag]: "x" }), /set by Rollcall/, flag);
  assert.match(findProblem({ "-name": "x" }), /not a flag's name/);
  assert.match(findProblem({ "election-timeout": 400 }), /five times/);
});

Deno.test("the horizon covers an election, and the lease that etcd grants", () => {
  const getTiming = (config, client) =>
    computeTiming(serverSchema.parse({ config }), { ...presets.resilient, ...client });
  assert.deepEqual(getTiming({}, {}), { horizonMs: 10_500, sessionMs: 6000, notes: [] });
  const slow = getTiming({ "election-timeout": 5000 }, {});
  assert.equal(slow.horizonMs, 24_500);
  assert.match(slow.notes[0], /a lease of 8 s, not the 6 s/);
  assert.match(getTiming({}, { lease: 2000 }).notes[0], /expire before they are renewed/);
});

Deno.test("a consumer has no lease, so a step that would expire it is rejected", () => {
  assertRejected(
    `registry: { type: etcd }
providers: { app: { count: 2 } }
consumers: { web: { count: 2 } }
timeline: [{ at: 0s, do: expire, who: [app, web] }]`,
    /timeline.0.who names web, but a consumer on etcd has no session to expire/,
  );
});
