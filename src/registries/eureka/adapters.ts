import { createJavaAdapter } from "../../driver/adapters.ts";
import type { RealClientsPart } from "../../driver/registry_driver.ts";
import type { ServerSettings } from "./settings.ts";
import { addServerDelays } from "./timing.ts";

const timers = ["heartbeat", "lease", "fetchEvery", "timeout"];

export const realClients: RealClientsPart<ServerSettings> = {
  timers,
  conformanceTimers: { heartbeat: "1s", lease: "3s", fetchEvery: "1s", timeout: "2s" },
  adapters: {
    "eureka-java": {
      preset: "spring-cloud",
      timers,
      prepare: createJavaAdapter("EurekaAdapter", {
        name: "eureka-client-2.0.6",
        artifacts: ["com.netflix.eureka:eureka-client-jersey3:2.0.6"],
      }),
    },
  },
  // `declaredMs` is an upper bound for the client's lease.
  getHorizonMs: (server, declaredMs) => addServerDelays(server, declaredMs, 0),
};
