import { createJavaAdapter, createNodeAdapter } from "../../driver/adapters.ts";
import type { RealClientsPart } from "../../driver/registry_driver.ts";
import { getNegotiatedTimeout, type ServerSettings } from "./settings.ts";
import { EXPIRATION_TIMEOUT_RATIO } from "./wire/protocol.ts";

export const NODE_CLIENT = { name: "zookeeper", version: "7.4.2" };
const CURATOR_ARTIFACTS = [
  "org.apache.curator:curator-x-discovery:5.9.0",
  "org.apache.zookeeper:zookeeper:3.10.0",
];

export const realClients: RealClientsPart<ServerSettings> = {
  timers: ["sessionTimeout", "backoff", "maxBackoff"],
  conformanceTimers: { sessionTimeout: "2s" },
  adapters: {
    "node-zookeeper": {
      preset: "resilient",
      timers: ["sessionTimeout"],
      prepare: createNodeAdapter("node-zookeeper.cjs", NODE_CLIENT),
    },
    curator: {
      preset: "curator",
      timers: ["sessionTimeout", "backoff", "maxBackoff"],
      prepare: createJavaAdapter("CuratorAdapter", {
        name: "curator-5.9.0",
        artifacts: CURATOR_ARTIFACTS,
      }),
    },
    dubbo: {
      preset: "dubbo",
      timers: ["sessionTimeout"],
      prepare: createJavaAdapter("DubboAdapter", {
        name: "dubbo-3.3.7",
        artifacts: ["org.apache.dubbo:dubbo:3.3.7", ...CURATOR_ARTIFACTS],
      }),
    },
  },
  getSessionMs: (server, { sessionTimeout }) =>
    typeof sessionTimeout === "number" ? getNegotiatedTimeout(server, sessionTimeout) : undefined,
  // The negotiated timeout may exceed the requested one, and expiry is up to 1.5 ticks late.
  getHorizonMs: ({ config }, declaredMs) =>
    Math.max(declaredMs, config.minSessionTimeout * EXPIRATION_TIMEOUT_RATIO) +
    1.5 * config.tickTime,
};
