import assert from "node:assert/strict";
import {
  buildTimelineHistory,
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createUp,
  explainHistory,
} from "../history_testing.ts";

const HORIZON_MS = 3000;
const PROVIDER = { clients: [1] };
const CONSUMER = { clients: [101] };
const SERVER = { servers: ["server-1"] };
const LONG_CUT = {
  do: "partition",
  until: 7000,
  sessionsOutlasted: [{ group: "base", sessionMs: 2000 }],
};

const createAct = (t, step, op, targets) => createRecord(t, "act", { step, op, ...targets });
const createDropout = (t, sub = 1) => [createRemove(t, sub, 1), createAdd(t + 50, sub, 1)];

function analyzeSteps(steps, records, gates = []) {
  const headers = steps.map((step) => ({
    at: 0,
    ...typeof step === "string" ? { do: step } : step,
  }));
  const header = { horizonMs: HORIZON_MS, steps: headers };
  return explainHistory(
    buildTimelineHistory([createFleet(2, 2), records], { header, end: 30_000 }),
    { gates },
  )
    .report;
}

function countByStep(steps, records, measure = "dropout") {
  return analyzeSteps(steps, records).steps.map(({ measures }) => measures[measure].count);
}

Deno.test("without a sufficient cause, a dropout belongs to every step that touched it recently", () => {
  const count = (targets) =>
    countByStep(
      ["reset", "reset"],
      [
        createAct(100, 0, "reset", PROVIDER),
        createAct(200, 1, "reset", targets),
        createDropout(300),
      ],
    );
  for (const targets of [PROVIDER, CONSUMER, SERVER]) assert.deepEqual(count(targets), [1, 1]);
  assert.deepEqual(count({ clients: [2, 102], servers: [] }), [1, 0]);
});

Deno.test("a touch counts for one horizon, and a network rule for as long as it is active", () => {
  const reset = createAct(100, 0, "reset", PROVIDER);
  assert.deepEqual(countByStep(["reset"], [reset, createDropout(3100)]), [1]);
  assert.deepEqual(countByStep(["reset"], [reset, createDropout(3101)]), [0]);

  const delay = [{ do: "delay", until: 9000 }];
  const [impose, lift] = [
    createAct(100, 0, "impose", CONSUMER),
    createAct(9000, 0, "lift", CONSUMER),
  ];
  const inherit = createAct(200, 0, "inherit", CONSUMER);
  for (const rule of [[impose, lift], [impose], [inherit, lift], [impose, inherit, lift]]) {
    const counts = [8000, 12_000, 12_001].flatMap((t) =>
      countByStep(delay, [rule, createDropout(t)])
    );
    assert.deepEqual(counts, [1, 1, 0]);
  }
});

Deno.test("expire, evict and a partition that outlasts the session are a dropout's only steps", () => {
  const delay = { do: "delay", until: null };
  for (const [step, op] of [["expire", "expire"], ["evict", "evict"], [LONG_CUT, "impose"]]) {
    for (const targets of [PROVIDER, CONSUMER, SERVER]) {
      const records = [createAct(1000, 0, op, PROVIDER), createAct(1500, 1, "impose", targets)];
      assert.deepEqual(countByStep([step, delay], [records, createDropout(3000)]), [1, 0], op);
    }
  }
});

Deno.test("a partition is not attributed a dropout that it cannot have caused", () => {
  const count = (cut, targets, t) =>
    countByStep(
      [cut, "crash"],
      [
        createAct(1000, 0, "impose", targets),
        createAct(1100, 1, "crash", SERVER),
        createDropout(t),
      ],
    );
  assert.deepEqual(count(LONG_CUT, PROVIDER, 3000), [1, 0]);
  assert.deepEqual(count(LONG_CUT, PROVIDER, 1200), [1, 1], "before the session could end");
  assert.deepEqual(count(LONG_CUT, CONSUMER, 3000), [1, 1], "of the consumer");
  assert.deepEqual(count({ do: "partition", until: 2000 }, PROVIDER, 3000), [1, 1], "short");
});

Deno.test("a sufficient cause explains one dropout of each view, and no later step's", () => {
  const steps = ["evict", "crash"];
  const [evict, crash] = [
    createAct(100, 0, "evict", PROVIDER),
    createAct(1000, 1, "crash", SERVER),
  ];
  assert.deepEqual(countByStep(steps, [evict, createDropout(200), createDropout(300, 2)]), [2, 0]);
  // The first is the eviction's alone. Both steps are within the horizon of the second.
  assert.deepEqual(countByStep(steps, [evict, createDropout(200), crash, createDropout(1100)]), [
    2,
    1,
  ]);
  assert.deepEqual(countByStep(steps, [evict, crash, createDropout(1100)]), [1, 1], "unseen");
});

Deno.test("an expiry that the provider recovered from takes no dropout from a later partition", () => {
  const records = [
    [createAct(100, 0, "expire", PROVIDER), createDropout(200)],
    [createAct(500, 1, "impose", PROVIDER), createDropout(2500, 2)],
  ];
  assert.deepEqual(countByStep(["expire", LONG_CUT], records), [1, 1]);
});

Deno.test("a fault that delays an expiry past the horizon does not take its dropout", () => {
  const steps = ["expire", { do: "partition", until: 20_000 }];
  const count = (cutAt) =>
    countByStep(steps, [
      createAct(100, 0, "expire", PROVIDER),
      [createAct(cutAt, 1, "impose", CONSUMER), createAct(20_000, 1, "lift", CONSUMER)],
      createDropout(20_100),
    ]);
  assert.deepEqual([count(50), count(15_000)], [[1, 1], [0, 1]]);
});

Deno.test("a difference that a provider's change opened belongs to that step alone", () => {
  const records = [
    createAct(100, 0, "impose", { clients: [1, 3, 101, 102] }),
    [createUp(200, 3, { step: 1 }), createAdd(300, 1, 3), createAdd(300, 2, 3)],
  ];
  assert.deepEqual(countByStep([LONG_CUT, "start"], records, "discovery"), [0, 2]);
});

Deno.test("a resurrection belongs to every recent step, since none suffices to cause it", () => {
  const records = [
    [createDown(100, 1, { step: 0 }), createRemove(200, 1, 1), createRemove(200, 2, 1)],
    [createAct(300, 1, "expire", CONSUMER), createAdd(400, 1, 1), createRemove(500, 1, 1)],
  ];
  assert.deepEqual(countByStep(["stop", "expire"], records, "resurrection"), [1, 1]);
});

Deno.test("gates, per step and findings use the same attribution, and count a dropout once", () => {
  const { gates, findings, measures } = analyzeSteps(
    ["reset", "reset"],
    [
      createAct(100, 0, "reset", PROVIDER),
      createAct(200, 1, "reset", CONSUMER),
      createDropout(300),
    ],
    [{ step: 0 }, { step: 1 }, { per: "step" }].map((scope) => ({
      check: "dropout.count == 0",
      ...scope,
    })),
  );
  assert.deepEqual(gates.slice(0, 3).map(({ value }) => value), [1, 1, 1]);
  assert.equal(measures.dropout.count, 1);
  assert.deepEqual(findings[0].observations.find(({ code }) => code === "dropout").steps, [0, 1]);
});

Deno.test("pruning old touches in a long churn changes no attribution", () => {
  const churn = Array.from({ length: 3000 }, (_, index) => [
    createUp(200 + 8 * index, 1000 + index, { service: "other", step: 1 }),
    createDown(201 + 8 * index, 1000 + index, { step: 1 }),
  ]);
  const records = [createAct(100, 0, "impose", PROVIDER), churn, createDropout(25_000)];
  assert.deepEqual(countByStep([{ do: "delay", until: null }, "churn"], records), [1, 0]);
});

Deno.test("a partition of the consumer keeps its dropouts despite an unobserved eviction", () => {
  const cut = createAct(1000, 0, "impose", CONSUMER);
  for (const evictAt of [500, 1500]) {
    const records = [cut, createAct(evictAt, 1, "evict", PROVIDER), createDropout(3000)];
    assert.deepEqual(countByStep([{ do: "partition", until: 7000 }, "evict"], records), [1, 1]);
  }
});

Deno.test("findings on failed calls and lost sessions do not name an unrelated step", () => {
  const { findings } = analyzeSteps(
    [LONG_CUT, { do: "delay", until: 9000 }],
    [
      createAct(1000, 0, "impose", { clients: [1, 2] }),
      createAct(1500, 1, "impose", { clients: [102] }),
      createRecord(3000, "session-lost", { client: 1, ordered: false }),
      [1, 2].map((id) => [createRemove(3000, 1, id), createAdd(5000, 1, id)]),
    ],
  );
  assert.deepEqual(findings.map(({ step }) => step), [0]);
  assert.deepEqual(findings[0].observations.map(({ steps }) => steps), [[0], [0], [0]]);
});
