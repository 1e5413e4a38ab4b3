import { assertRejected, createTimeline, loadTestPlan } from "../../scenario/scenario_testing.ts";

const FULL_SERVICE = "registry: { type: dns }\nproviders: { app: { count: 1000 } }\n" +
  "consumers: { web: { count: 1 } }\n";

Deno.test("a service too large for a DNS answer is rejected, stale records included", () => {
  const replaced = FULL_SERVICE +
    createTimeline("at: 0s, do: restart, who: app, how: crash, address: new");
  const tooLarge = /providers.app takes the service "service-1" past 1,000 records/;
  loadTestPlan(replaced);
  loadTestPlan(FULL_SERVICE, "providers.app.count=2000", "services=2");
  assertRejected(() => loadTestPlan(FULL_SERVICE, "providers.app.count=1001"), tooLarge);
  assertRejected(() => loadTestPlan(replaced, "client.healthCheck=false"), tooLarge);
});

Deno.test("settings and steps that DNS does not support are rejected", () => {
  const rejectOverride = (set, reason) =>
    assertRejected(() => loadTestPlan(FULL_SERVICE, set), reason);
  rejectOverride("providers.app.payload=1kB", /payload does not fit/);
  rejectOverride("providers.app.weight=65536", /weight sets a weight above 65,535/);
  rejectOverride("timeline=[{ at: 0s, do: update, who: app, weight: 65536 }]", /above 65,535/);
  rejectOverride(
    "timeline=[{ at: 0s, do: reset, who: web }]",
    /dns does not support: its clients keep no/,
  );
  rejectOverride("consumers.web.client.ttl=9s", /web has a different ttl from app/);
  rejectOverride("client.ttl=1500ms", /whole seconds/);
  rejectOverride("registry.config.recursion=yes", /recursion/);
  rejectOverride("registry.connect=[localhost:53]", /runs only on servers that Rollcall starts/);
});
