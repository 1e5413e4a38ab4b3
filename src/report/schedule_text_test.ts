import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createTimeline, FLEET, loadTestPlan } from "../scenario/scenario_testing.ts";
import { computeScheduleDigest, formatSchedule } from "./schedule_text.ts";

const SCENARIO = FLEET + createTimeline(
  "at: 1s, do: crash, who: base, count: 4, over: 2s, name: outage",
  "at: 5s, do: partition, sides: [[web, server-1], server-2], for: 1s, heal: reset",
);

Deno.test("a dry run lists the time and the targets of each step", () => {
  const text = formatSchedule(loadTestPlan(SCENARIO));
  assert.match(text, /1 s to 2\.5 s +step 0 \(outage\) +crash 4 clients/);
  assert.match(
    text,
    /5 s +step 1 \(partition\) +partition 2 clients \+ server-1 from server-2/,
  );
  assert.match(text, /6 s +step 1 \(partition\) +heal with a reset/);
});

Deno.test("a dry run says how many servers a step selects", () => {
  const scenario = FLEET + createTimeline("at: 1s, do: crash, who: servers, count: 2");
  assert.match(formatSchedule(loadTestPlan(scenario)), /crash 2 of servers$/m);
});

Deno.test("the digest changes with the schedule, and not with the description", () => {
  const getDigest = (...set: string[]) =>
    /schedule (\w{12})/.exec(formatSchedule(loadTestPlan(SCENARIO, ...set)))[1];
  assert.equal(getDigest("description=other"), getDigest());
  assert.notEqual(getDigest("seed=2"), getDigest());
});

Deno.test("the digest is that of the schedule's JSON", () => {
  for (const text of [FLEET, FLEET + createTimeline("at: 1s, do: restart, who: base, count: 20")]) {
    const { schedule } = loadTestPlan(text, "providers.base.count=2500");
    const expected = createHash("sha256").update(JSON.stringify(schedule)).digest("hex");
    assert.equal(computeScheduleDigest(schedule), expected);
  }
});
