import { rejects } from "node:assert/strict";
import { runCompareCommand } from "./compare_command.ts";

Deno.test("--tolerance accepts the library's range, from 0% to 100%", async () => {
  for (const tolerance of ["150%", "100.1%", "-1%", "1", "25"]) {
    await rejects(runCompareCommand([], { tolerance }), /--tolerance .*from 0% to 100%/);
  }
  for (const tolerance of ["0%", "100%", "0.25"]) {
    await rejects(runCompareCommand([], { tolerance }), /two directories or more/);
  }
});
