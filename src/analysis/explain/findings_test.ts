import assert from "node:assert/strict";
import {
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createUp,
  evaluateRecords,
} from "../history_testing.ts";

const steps = [{ do: "partition", at: 0, until: 5000 }, { do: "start", at: 1000 }];
const SLOW_START = [
  createFleet(),
  createRecord(0, "act", { step: 0, op: "impose", servers: ["server-1"] }),
  createUp(1000, 2, { step: 1 }),
  createAdd(5100, 1, 2),
];

const listFindings = (records, options = {}) =>
  evaluateRecords([SLOW_START, records], { header: { steps }, ...options }).findings;
const listCodes = (findings) =>
  findings.map(({ observations }) => observations.map(({ code }) => code));

Deno.test("a finding names the active fault as well as its own step", () => {
  const [{ text }] = listFindings([]);
  assert.match(text, /after step 1 \(start\) at 1 s, during step 0 \(partition\)\.$/);
  const header = { steps: [{ ...steps[0], until: 500 }, steps[1]] };
  assert.deepEqual(listFindings([], { header })[0].observations[0].activeFaults, []);
});

Deno.test("a latency that failed a gate is a problem, and precedes failed calls", () => {
  const records = [createDown(2000, 1), createUp(3000, 1)];
  assert.deepEqual(listCodes(listFindings(records)), [["calls-dead-endpoint"], ["slow-discovery"]]);
  const findings = listFindings(records, { gates: ["discovery.max < 1s"] });
  assert.deepEqual(listCodes(findings), [["slow-discovery"], ["calls-dead-endpoint"]]);
  assert.equal(findings[0].weight, "problem");
});

Deno.test("an election is attributed to a server fault, not to a later start of clients", () => {
  const getElectionStep = (t) =>
    listFindings(createRecord(t, "election", { server: "server-2", term: 2 }), { end: 20_000 })
      .find(({ observations }) => observations[0].code === "election").step;
  assert.deepEqual([2000, 6000, 16_000].map(getElectionStep), [0, 0, 1]);
});

Deno.test("observations are merged by cause, and not because they follow the same step", () => {
  const findings = listFindings([
    [createRecord(200, "unavailable"), createRecord(900, "available")],
    createRecord(900, "election", { server: "server-2", term: 2 }),
    createRecord(500, "server-died", { server: "server-3", exit: "code 1", log: [] }),
  ]);
  assert.deepEqual(listCodes(findings), [
    ["server-crashed"],
    ["outage", "election"],
    ["slow-discovery"],
  ]);
});

const CRASHES = { steps: [{ do: "crash", at: 1000 }, { do: "crash", at: 6000 }] };
const findByCode = (findings, code) =>
  findings.find((finding) => listCodes([finding])[0].includes(code));

Deno.test("failed calls are attributed to a step only if all of them result from it", () => {
  const firstCrash = [createFleet(3), createDown(1000, 1, { step: 0 }), createRemove(4000, 1, 1)];
  const secondCrash = [createDown(6000, 2, { step: 1 }), createRemove(8000, 1, 2)];
  const findCalls = (records) =>
    findByCode(
      evaluateRecords(records, { header: CRASHES, calls: { rate: "10/s", retries: 0 } }).findings,
      "calls-dead-endpoint",
    );
  const single = findCalls(firstCrash);
  assert.deepEqual(listCodes([single]), [["calls-dead-endpoint", "slow-removal"]]);
  assert.deepEqual([single.step, single.observations[0].stepRelation], [0, "attributed"]);
  const mixed = findCalls([firstCrash, secondCrash]);
  assert.deepEqual(listCodes([mixed]), [["calls-dead-endpoint"]]);
  assert.deepEqual([mixed.step, mixed.observations[0].stepRelation], [undefined, "first"]);
  assert.match(mixed.text, /on dead endpoints, .* the first after step 0 \(crash\) at 1 s\.$/);
});

Deno.test("events that follow different steps are not attributed to the first one's step", () => {
  const creators = {
    "outage": (t) => [createRecord(t, "unavailable"), createRecord(t + 100, "available")],
    "election": (t) => createRecord(t, "election", { server: "server-2" }),
    "connection-limit": (t) => createRecord(t, "connection-limit", { server: "s", setting: "max" }),
    "sessions-lost": (t) => createRecord(t, "session-lost", { client: 101, ordered: false }),
    "server-crashed": (t) =>
      createRecord(t, "server-died", { server: "s", exit: "code 1", log: [] }),
  };
  const steps = [1000, 6000].map((at) => ({ do: "partition", at, until: at + 2000 }));
  const faults = steps.map(({ at }, step) =>
    createRecord(at, "act", { step, op: "impose", servers: ["server-1"] })
  );
  for (const [code, createEvent] of Object.entries(creators)) {
    const getContext = (...times) => {
      const { findings } = evaluateRecords([createFleet(), faults, times.map(createEvent)], {
        header: { steps },
      });
      const [observation] = findByCode(findings, code).observations;
      return [observation.stepRelation, observation.steps];
    };
    assert.deepEqual(getContext(2000, 7000), ["first", [0]], code);
    if (code === "server-crashed") assert.deepEqual(getContext(2000), ["preceding", [0]]);
    else assert.deepEqual(getContext(2000, 2500), ["attributed", [0]], code);
  }
});

Deno.test("dropouts after several steps name the step of the longest", () => {
  const steps = [1000, 2000].map((at) => ({ do: "evict", at }));
  const [{ text }] = evaluateRecords([
    createFleet(3),
    steps.map(({ at }, step) => [
      createRecord(at, "act", { step, op: "evict", clients: [step + 1] }),
      createRemove(at + 10, 1, step + 1),
    ]),
    [createAdd(2100, 1, 2), createAdd(4000, 1, 1)],
  ], { header: { steps } }).findings;
  assert.match(text, /and step 1 \(evict\) at 2 s, the longest after step 0 \(evict\)\.$/);
});
