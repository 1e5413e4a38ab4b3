import { deepEqual, equal } from "node:assert/strict";
import { SourceFile } from "../validation/source.ts";
import { loadPlans } from "./load.ts";
import { formatScenarioYaml } from "./scenario.ts";
import { assertRejected, FLEET, loadTestPlan } from "./scenario_testing.ts";

/** The entries of `expect.fail` start on line 15. */
const createControl = (...references) => `${FLEET}gates:
  - { name: slow, check: removal.max < 1s }
  - { check: removal.max < 1s, consumers: web }
  - dropout.count == 0
variants:
  good: {}
  control:
    expect:
      fail:
${references.map((reference) => `        - ${reference}\n`).join("")}`;

const loadVariant = (text, variant, set) =>
  loadPlans("test", new SourceFile("test.yaml", text), { variant, set })[0];

Deno.test("a control names gates by name or check, and its saved scenario is the same control", () => {
  const references = ["slow", "dropout.count==0", "servers.deaths  == 0", "staleness.never == 0"];
  const { scenario, expect } = loadVariant(createControl(...references), "control");
  const saved = loadTestPlan(formatScenarioYaml(scenario));
  deepEqual([expect, saved.expect, saved.scenario.expect], ["fail", "fail", { fail: references }]);
  const plain = loadTestPlan(`${FLEET}variants: { control: { expect: fail } }`);
  equal(loadTestPlan(formatScenarioYaml(plain.scenario)).expect, "fail");
});

Deno.test("an unknown, ambiguous or repeated gate in expect is a located error", () => {
  assertRejected(createControl("slwo"), /^15: expect\.fail\.0 names "slwo".*Did you mean "slow"/);
  assertRejected(createControl("slow", "removal.max < 1s"), /^16: .*matches 2 gates/);
  assertRejected(createControl("dropout.count == 0", "dropout.count==0"), /^16: .*listed already/);
  assertRejected(`${FLEET}expect: { fail: [] }`, /^6: expect\.fail must have at least 1 entry/);
  assertRejected(`${FLEET}expect: fial`, /^6: expect cannot be "fial"/);
  assertRejected(
    `${FLEET}expect: { fial: [a] }`,
    /^6: expect\.fail is missing/,
    /^6: expect\.fial/,
  );
  assertRejected(
    `${FLEET}gates:\n${"  - { name: slow, check: removal.max < 1s }\n".repeat(2)}`,
    /^8: gates\.1\.name uses the name "slow" a second time/,
  );
  assertRejected(
    `${FLEET}gates: [servers.deaths <= 1]\nexpect: { fail: [servers.deaths == 0] }`,
    /^7: .*not a gate's name or check/,
  );
});

Deno.test("--set may remove the gates that only an unselected variant names", () => {
  const set = [{ path: "gates", value: [] }];
  equal(loadVariant(createControl("slow"), "good", set).expect, "pass");
  assertRejected(() => loadVariant(createControl("slow"), "control", set), /names "slow"/);
});
