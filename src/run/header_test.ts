import { deepEqual } from "node:assert/strict";
import { createTimeline, loadTestPlan } from "../scenario/scenario_testing.ts";
import { findOutlastedSessions } from "./header.ts";

const FLEET = `registry: { type: zookeeper, servers: 3 }
client: { sessionTimeout: 4s }
providers:
  app: { count: 4 }
  pinned: { count: 4, servers: server-1, client: { sessionTimeout: 8s } }
consumers:
  web: { count: 2 }
`;

Deno.test("a partition outlasts a session only if it is longer, and isolates the group", () => {
  for (
    const [step, expected] of Object.entries({
      "do: partition, who: providers, for: 5s": ["app"],
      "do: partition, who: providers": ["app", "pinned"],
      "do: partition, who: providers, for: 4s": undefined,
      "do: partition, who: providers, direction: inbound": undefined,
      "do: partition, who: [providers, server-1]": undefined,
      "do: partition, sides: [app, servers]": ["app"],
      "do: partition, sides: [providers, server-1]": ["pinned"],
      "do: partition, sides: [providers, leader]": undefined,
      "do: partition, sides: [[app, server-1], [server-2, server-3]]": undefined,
      "do: partition, sides: [app, web], cuts: all": undefined,
      "do: delay, who: providers, by: 1ms": undefined,
    })
  ) {
    const outlasted = findOutlastedSessions(loadTestPlan(FLEET + createTimeline(`at: 1s, ${step}`)))
      .get(0);
    deepEqual(outlasted?.map(({ group }) => group), expected, step);
  }
});
