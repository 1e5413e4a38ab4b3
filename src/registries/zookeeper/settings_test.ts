import assert from "node:assert/strict";
import { assertRejected, FLEET, loadTestPlan } from "../../scenario/scenario_testing.ts";

Deno.test("the session timeout is as requested unless registry.config bounds it", () => {
  const { horizonMs, notes } = loadTestPlan(FLEET, "client.sessionTimeout=2m").scenario;
  assert.deepEqual([horizonMs, notes], [161_000, []]);
});

Deno.test("the negotiated session timeout sets the horizon, with a note", () => {
  for (
    const [bound, ms, horizon] of [
      ["maxSessionTimeout", 2000, 3750],
      ["minSessionTimeout", 9000, 13_000],
    ]
  ) {
    const { horizonMs, notes } = loadTestPlan(FLEET, `registry.config.${bound}=${ms}`).scenario;
    assert.equal(horizonMs, horizon);
    assert.deepEqual(notes, [
      `The negotiated session timeout is ${ms / 1000} s, not the 6 s of client.sessionTimeout.`,
    ]);
  }
});

Deno.test("a note reports that maxBackoff caps the first back-off", () => {
  assert.match(loadTestPlan(FLEET, "client.backoff=5s").scenario.notes[0], /maxBackoff \(1 s\)/);
});

Deno.test("each client timer increases the horizon", () => {
  const getHorizonMs = (...settings) =>
    loadTestPlan(FLEET, ...settings.map((setting) => `client.${setting}`)).scenario.horizonMs;
  const extraMs = {
    "debounce=3s": 3000,
    "spacing=3s": 6000,
    "recoveryDelay=3s": 3000,
    "emptyProtection=3s": 3000,
    "emptyProtection=forever": 0,
    "redial=java": 1000,
  };
  for (const [setting, ms] of Object.entries(extraMs)) {
    assert.equal(getHorizonMs(setting) - getHorizonMs(), ms, setting);
  }
});

Deno.test("a group may not watch providers of another layout", () => {
  const planMixedLayouts = (service) =>
    loadTestPlan(
      FLEET,
      "services=[a, b]",
      "providers={ app: { count: 1, services: a, client: { preset: curator } } }",
      "providers.other={ count: 1, services: b }",
      `consumers={ web: { count: 1, services: ${service} } }`,
    );
  assertRejected(() => planMixedLayouts("a"), /could never discover "app".*"address".*"curator"/);
  assert.equal(planMixedLayouts("b").scenario.groups.length, 3);
});

Deno.test("a version must have three parts and be 3.6.0 or later", () => {
  assert.equal(loadTestPlan(FLEET, "registry.version=3.10.0").scenario.registry.version, "3.10.0");
  for (const version of ["3.10", "3.5.9", "latest"]) {
    assertRejected(() => loadTestPlan(FLEET, `registry.version=${version}`), /all three parts/);
  }
});
