import assert from "node:assert/strict";
import { SourceFile } from "../validation/source.ts";
import { loadPlans } from "./load.ts";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
  loadTestPlans,
} from "./scenario_testing.ts";

const STEPS = FLEET + createTimeline(
  "at: 1s, do: crash, who: base, count: 1, name: first",
  "at: 2s, do: stop, who: base, count: 2",
);

Deno.test("a dotted path changes one value, and setting a map replaces it", () => {
  const text = `${FLEET}client: { sessionTimeout: 2s, backoff: 5ms }`;
  const getClientSettings = (set: string) => {
    const { sessionTimeout, backoff } = loadTestPlan(text, set).scenario.groups[0].client;
    return [sessionTimeout, backoff];
  };
  assert.deepEqual(getClientSettings("client.sessionTimeout=3s"), [3000, 5]);
  assert.deepEqual(getClientSettings("client={ sessionTimeout: 3s }"), [3000, 100]);
});

Deno.test("a step is found by its name or index, and null removes it", () => {
  const getCounts = (...set: string[]) =>
    loadTestPlan(STEPS, ...set).scenario.timeline.map((s) => s.count);
  assert.deepEqual(getCounts("timeline.first.count=3", "timeline.1.count=4"), [3, 4]);
  assert.deepEqual(getCounts("timeline.first=null"), [2]);
});

Deno.test("a problem keeps its line after an earlier step is removed", () => {
  assertRejected(
    () => loadTestPlans(STEPS.replace("base, count: 2", "base, count: 20"), "timeline.first=null"),
    /^8: .*count is 20.*Lower it\.$/,
  );
});

Deno.test("the rest of a path into the server's config is one key", () => {
  const { registry } = loadTestPlan(FLEET, "registry.config.jute.maxbuffer=4096").scenario;
  assert.equal(registry.config["jute.maxbuffer"], 4096);
});

Deno.test("a group is added only as a whole, so that a typo in its name is caught", () => {
  assertRejected(() => loadTestPlans(FLEET, "providers.bse.count=3"), /^2: .*Did you mean "base"/);
  assert.equal(loadTestPlan(FLEET, "providers.more={ count: 3 }").schedule.members.length, 15);
});

Deno.test("an invalid --set is rejected, and named as the cause", () => {
  const assertSetRejected = (set: string, line: RegExp) =>
    assertRejected(() => loadTestPlans(STEPS, set), line);
  assertSetRejected("services", /^--set services: write it as key.path=value/);
  assertSetRejected("services=", /^--set services: the value is missing/);
  assertSetRejected("services=[1", /^--set services: the value is not YAML/);
  assertSetRejected(
    "timeline.frist.at=1s",
    /^6: .*Did you mean "first"\? \(from --set timeline.frist.at\)/,
  );
  assertSetRejected(
    "providers.base.count=x",
    /^3: .*must be a number.*\(from --set providers.base.count\)/,
  );
  assertSetRejected("providers.base.count.x=1", /^3: .*Set it as a whole/);
  assertSetRejected("__proto__.x=1", /cannot have a key "__proto__"/);
  assertSetRejected("variants.a.expect=fail", /variants cannot be set/);
});

const VARIANTS = `${FLEET}variants:
  small: { set: { providers.base.count: 1, seed: 7 } }
  plain:
`;

Deno.test("variants do not affect each other, and --set is applied after them", () => {
  const summarizeVariants = (...set: string[]) =>
    loadTestPlans(VARIANTS, ...set).map((
      { scenario },
    ) => [scenario.groups[0].count, scenario.seed]);
  assert.deepEqual(summarizeVariants(), [[1, 7], [10, 1]]);
  assert.deepEqual(summarizeVariants("providers.base.count=5"), [[5, 7], [5, 1]]);
});

Deno.test("one variant can be chosen, but all are checked", () => {
  const load = (text: string, variant: string) =>
    loadPlans("test", new SourceFile("test.yaml", text), { variant });
  assert.deepEqual(load(VARIANTS, "plain").map(({ variant }) => variant), ["plain"]);
  assertRejected(() => load(VARIANTS, "smal"), /^6: .*Did you mean "small"/);
  assertRejected(
    () => load(`${VARIANTS}  broken: { set: { services: 0 } }`, "plain"),
    /^9: services must be at least 1.*\(in variant broken\)/,
  );
});

Deno.test("each variant's problems are reported at its lines, and shared ones once", () => {
  assertRejected(
    `${FLEET}seed: x
variants:
  a: { expect: fails }
  b:
    set:
      client:
        backoff: 1s
        sessionTimeout: 4
`,
    /^6: seed .*digits\.$/,
    /^8: .*Did you mean "fail"/,
    /^13: client.sessionTimeout has no unit.*\(in variant b\)/,
  );
});
