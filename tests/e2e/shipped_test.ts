import { parse } from "yaml";
import { findScenario } from "../../src/scenario/catalog.ts";
import { assertContains } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";
import { defineShippedTests } from "../support/shipped.ts";

await defineShippedTests({ onlyZooKeeper: false });

Deno.test("without an argument, the scenarios are listed", async () => {
  await using list = new CliProcess().start(["scenario"]);
  await list.waitForExit(0);
  for (const name of ["storm", "incidents/stale-ephemeral-adopted"]) {
    const { description } = parse(Deno.readTextFileSync(findScenario(name).file));
    assertContains(list.stdout.replace(/\s+/g, " "), `${name} ${description.slice(0, 20)}`);
  }
});
