import { importOperationsLazily } from "../../../../driver/cluster_operations.ts";
import type { ConnectSyntax } from "../../../../driver/connect_string.ts";
import type { ExistingClusterPart } from "../../../../driver/existing_cluster.ts";
import type { ServerSettings } from "../settings.ts";

/** The value of `bootstrap.servers`, with the security protocols as schemes. */
const CONNECT_SYNTAX: ConnectSyntax = {
  example: "kafka1.example:9092,kafka2.example:9092",
  schemes: {
    PLAINTEXT: { tls: false, sasl: false },
    SSL: { tls: true, sasl: false },
    SASL_PLAINTEXT: { tls: false, sasl: true },
    SASL_SSL: { tls: true, sasl: true },
  },
  defaultPort: 9092,
};

export const existing: ExistingClusterPart<ServerSettings> = {
  exampleAddress: "localhost:9092",
  connectSyntax: CONNECT_SYNTAX,
  mechanisms: ["plain", "scram-sha-256", "scram-sha-512"],
  ...importOperationsLazily(() => import("./operations.ts")),
};
