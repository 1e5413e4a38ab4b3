import { importOperationsLazily } from "../../../driver/cluster_operations.ts";
import type { ConnectSyntax } from "../../../driver/connect_string.ts";
import type { ExistingClusterPart } from "../../../driver/existing_cluster.ts";
import type { ServerSettings } from "../settings.ts";

/** The value of `eureka.client.serviceUrl.defaultZone`. */
const CONNECT_SYNTAX: ConnectSyntax = {
  example: "http://eureka1.example:8761/eureka/,http://eureka2.example:8761/eureka/",
  schemes: { http: { tls: false, defaultPort: 80 }, https: { tls: true, defaultPort: 443 } },
  path: "base",
};

export const existing: ExistingClusterPart<ServerSettings> = {
  exampleAddress: "http://localhost:8761/eureka",
  connectSyntax: CONNECT_SYNTAX,
  ...importOperationsLazily(() => import("./operations.ts")),
};
