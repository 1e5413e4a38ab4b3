import { equal, match } from "node:assert/strict";
import { checkToolchainVersion, JAVA, MAVEN, NODE } from "./tools.ts";

Deno.test("a toolchain is accepted from its minimum version on", () => {
  const cases = [
    [JAVA, ["25", "25.0.3", "26", "100"], ["1.8.0", "9", "17.0.16", "24.0.2"]],
    [MAVEN, ["3.10.0", "3.10.3", "4.0.0"], ["3.8.7", "3.9.16"]],
    [NODE, ["26.0.0", "28.1.0"], ["8.17.0", "24.11.1"]],
  ];
  for (const [toolchain, accepted, rejected] of cases) {
    for (const version of accepted) equal(checkToolchainVersion(toolchain, version), undefined);
    for (const version of rejected) {
      match(
        checkToolchainVersion(toolchain, version),
        new RegExp(`or later is needed.* is ${version}`),
      );
    }
    match(checkToolchainVersion(toolchain), /is missing/);
  }
});
