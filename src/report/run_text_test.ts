import assert from "node:assert/strict";
import { createRecord, evaluateRecords } from "../analysis/history_testing.ts";
import { listMissingSessionNotes } from "./run_text.ts";

Deno.test("clients that end without a session get a note", () => {
  const listNotes = (counters) =>
    listMissingSessionNotes(evaluateRecords([
      createRecord(0, "server", { server: "server-1", role: "leader", counters }),
      createRecord(0, "generator", { clients: 4, cpuSeconds: 1, memoryBytes: 1 }),
    ]));
  assert.match(listNotes({ sessions: 2 })[0], /2 clients have no session/);
  assert.deepEqual([listNotes({ sessions: 4 }), listNotes({})], [[], []]);
});
