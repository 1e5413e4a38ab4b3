import { defineShippedTests } from "../support/shipped.ts";

await defineShippedTests({ onlyZooKeeper: true });
