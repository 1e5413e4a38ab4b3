import { deepEqual, equal, match } from "node:assert/strict";
import { formatSchedule } from "../report/schedule_text.ts";
import { findContenderProblems } from "./groups.ts";
import { assertRejected, createTimeline, loadTestPlan } from "./scenario_testing.ts";

const WORKERS = `registry: { type: zookeeper }
contenders:
  workers: { count: 3, lock: inventory }
`;
const LATE = "  late: { count: 1, lock: inventory, autostart: false }\n";
const STOP = "at: 5s, do: stop, who: contenders";

Deno.test("contenders have defaults, and show in a dry run", () => {
  const plan = loadTestPlan(WORKERS + LATE + createTimeline(STOP));
  deepEqual(
    plan.scenario.groups[0].contention,
    { lock: "inventory", hold: 50, rest: 0, fencing: false },
  );
  equal(plan.schedule.timeline.length, 3);
  match(formatSchedule(plan), /workers +3 contenders +each holding inventory for 50 ms/);
});

Deno.test("contenders that could never compete are rejected, with a suggested step", () => {
  assertRejected(WORKERS, /^3: .*would never compete.*\{ at: 10s, do: stop, who: workers \}/);
  assertRejected(
    WORKERS + createTimeline("at: 0s, do: pause, who: workers, for: 2s"),
    /would never compete.*at: 12s/,
  );
  assertRejected(
    WORKERS + LATE + createTimeline("at: 1s, do: start, who: late"),
    /^4: .*would never compete.*at: 11s, do: stop, who: late/,
  );
  assertRejected(
    WORKERS + LATE.replace("inventory", "other") + createTimeline(STOP),
    /^4: .*nothing starts it/,
  );
});

Deno.test("the groups of one lock must agree on fencing", () => {
  const createFencedGroup = (lock) => `  fenced: { count: 1, lock: ${lock}, fencing: true }\n`;
  assertRejected(
    WORKERS + createFencedGroup("inventory") + createTimeline(STOP),
    /^4: .*false for workers/,
  );
  loadTestPlan(WORKERS + createFencedGroup("other") + createTimeline(STOP));
});

Deno.test("a registry without the lock capability rejects contenders", () => {
  const { contenders, driver } = loadTestPlan(WORKERS + createTimeline(STOP)).scenario;
  const [problem] = findContenderProblems(contenders, { ...driver, clients: { capabilities: [] } });
  match(problem.message, /lock, which zookeeper does not support/);
});

Deno.test("steps, gates and overrides that do not apply to contenders are rejected", () => {
  assertRejected(
    WORKERS + createTimeline("at: 1s, do: publish, who: workers"),
    /cannot watch a key/,
  );
  assertRejected(WORKERS + createTimeline("at: 1s, do: evict, who: workers"), /provider/);
  const withGate = (gate) => `${WORKERS}${createTimeline(STOP)}gates: [${gate}]`;
  assertRejected(withGate("{ check: lock.overlaps == 0, step: 0 }"), /takes only from, to/);
  assertRejected(withGate("lock.wait.never == 0"), /not a metric/);
  assertRejected(
    () => loadTestPlan(WORKERS + createTimeline(STOP), "contenders.worker.count=1"),
    /is not a group/,
  );
});
