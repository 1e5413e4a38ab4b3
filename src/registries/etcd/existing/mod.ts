import { importOperationsLazily } from "../../../driver/cluster_operations.ts";
import type { ConnectSyntax } from "../../../driver/connect_string.ts";
import type { ExistingClusterPart } from "../../../driver/existing_cluster.ts";
import type { ServerSettings } from "../settings.ts";

/** The value of etcdctl's `--endpoints`. */
const CONNECT_SYNTAX: ConnectSyntax = {
  example: "https://etcd1.example:2379,https://etcd2.example:2379",
  schemes: { http: { tls: false }, https: { tls: true } },
  defaultPort: 2379,
  alpn: "h2",
};

export const existing: ExistingClusterPart<ServerSettings> = {
  exampleAddress: "localhost:2379",
  connectSyntax: CONNECT_SYNTAX,
  ...importOperationsLazily(() => import("./operations.ts")),
};
