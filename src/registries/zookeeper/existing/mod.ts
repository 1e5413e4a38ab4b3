import { importOperationsLazily } from "../../../driver/cluster_operations.ts";
import type { ExistingClusterPart } from "../../../driver/existing_cluster.ts";
import type { ServerSettings } from "../settings.ts";
import { CONNECT_SYNTAX } from "./syntax.ts";

export const existing: ExistingClusterPart<ServerSettings> = {
  exampleAddress: "localhost:2181",
  connectSyntax: CONNECT_SYNTAX,
  ...importOperationsLazily(() => import("./operations.ts")),
};
