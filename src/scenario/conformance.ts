import type { RegistryDriver } from "../driver/registry_driver.ts";

/** The requirements of the conformance check, in the order of its gates. */
export const CONFORMANCE_REQUIREMENTS = [
  {
    requirement: "A new subscription lists the existing providers",
    gate: { check: "bootstrap.never == 0" },
    hint: 'Send a "view" after the first read.',
  },
  {
    requirement: "A registration reaches every view",
    gate: { check: "discovery.never == 0" },
    hint: 'Send a complete "view" after each change, with the addresses unmodified.',
  },
  {
    requirement: "An update reaches every view",
    gate: { check: "update.never == 0" },
    hint: 'Store the new "revision", and report it in views.',
  },
  {
    requirement: "A service's last provider is removed from every view when it stops",
    gate: { check: "removal.never == 0", step: "stop" },
    hint: 'Delete the registration on "deregister", and send a "view" even if it is empty.',
  },
  {
    requirement: "A crashed provider is removed from every view",
    gate: { check: "removal.never == 0", step: "crash" },
    hint: "Give each client its own session or lease, and bind the registration to it.",
  },
  {
    requirement: "No other provider is removed from a view",
    gate: { check: "dropout.count == 0" },
    hint: 'Isolate the clients of a process, and list every provider in each "view".',
  },
  {
    requirement: "Views stay correct for one horizon",
    gate: { check: "staleness.never == 0" },
    hint: "The run's report.json shows which metric failed.",
  },
  {
    requirement: "Every request succeeds",
    gate: { check: "clients.failedRequests == 0" },
    hint: "No network or server fault is active, so no request should fail.",
  },
];

/** Exercises every request once, with no fault that a client would have to recover from. */
export function createConformanceScenario(driver: RegistryDriver, command: string[]): object {
  const subscriber = { count: 1, subscriptions: 3 };
  const update = { weight: 50, metadata: { zone: "east" } };
  return {
    registry: { type: driver.type, servers: 1 },
    services: ["orders", "billing", "search"],
    client: { command, ...driver.realClients?.conformanceTimers },
    providers: {
      steady: { ...subscriber, count: 2 },
      late: { ...subscriber, autostart: false },
      leaving: { count: 1, services: "search" },
      crashing: { count: 1 },
    },
    consumers: { callers: subscriber },
    timeline: [
      { at: "0s", do: "start", who: "late" },
      { at: "0s", do: "update", who: ["steady", "leaving"], ...update },
      { at: "0s", do: "crash", who: "crashing", name: "crash" },
      { at: "1s", do: "stop", who: "leaving", name: "stop" },
    ],
    warmup: "20s",
    gates: CONFORMANCE_REQUIREMENTS.map(({ gate }) => gate),
  };
}
