import { defineIncidentTests } from "../support/shipped.ts";

await defineIncidentTests((type) => type === "zookeeper");
