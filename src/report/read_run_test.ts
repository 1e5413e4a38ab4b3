import { deepEqual, equal, ok } from "node:assert/strict";
import {
  buildTimelineHistory,
  createAdd,
  createFleet,
  createUp,
} from "../analysis/history_testing.ts";
import { createHistoryDirectory } from "../history/history_file_testing.ts";
import { HistoryWriter } from "../history/writer.ts";
import { evaluateRunDirectory } from "../library/evaluate.ts";
import { createTestDirectory } from "./directory_testing.ts";
import { readRun } from "./read_run.ts";

/** Writes a history as a run does, with a flush after each record. */
async function writeRecordedRun() {
  const run = createTestDirectory();
  const path = run.at("history.jsonl.gz");
  const writer = new HistoryWriter(path, () => {});
  for (
    const record of buildTimelineHistory([createFleet(), createUp(100, 2), createAdd(300, 1, 2)])
  ) {
    writer.write([record]);
  }
  await writer.close();
  return { ...run, path, bytes: Deno.readFileSync(path) };
}

Deno.test("a history truncated at any byte is invalid, with or without trailing zeros", async () => {
  using run = await writeRecordedRun();
  const { bytes, path, root } = run;
  equal((await readRun(root)).report.verdict, "pass");
  const lastNonZero = bytes.findLastIndex((byte) => byte !== 0);
  for (let length = 0; length < bytes.length; length++) {
    // Replacing only zeros with zeros would leave the file intact.
    for (const zeroCount of length > lastNonZero ? [0] : [0, 4096]) {
      Deno.writeFileSync(path, Buffer.concat([bytes.subarray(0, length), Buffer.alloc(zeroCount)]));
      const { verdict, causes } = (await readRun(root)).report;
      const context = `${length} bytes, then ${zeroCount} zeros`;
      deepEqual([verdict, causes[0].code], ["invalid", "history-truncated"], context);
    }
  }
});

Deno.test("the records before trailing zeros are still evaluated", async () => {
  using run = await writeRecordedRun();
  Deno.writeFileSync(run.path, run.bytes.fill(0, -20));
  equal((await readRun(run.root)).report.measures.discovery.max, 200);
});

Deno.test("an empty history replaces the reports that passed", async () => {
  using run = await writeRecordedRun();
  await evaluateRunDirectory(run.root);
  Deno.truncateSync(run.path);
  const { verdict, causes: [{ code, reason }] } = await evaluateRunDirectory(run.root);
  deepEqual([verdict, code], ["invalid", "history-truncated"]);
  // Only the leading words, which no format escapes.
  const [reasonPrefix] = reason.match(/^[\w ]{15,}/);
  for (const file of ["report.json", "report.html", "summary.md", "junit.xml"]) {
    ok(run.read(file).includes(reasonPrefix), file);
  }
});

Deno.test("a malformed line after the end record, which could be an invalid record, is invalid", async () => {
  using run = createHistoryDirectory([
    ...buildTimelineHistory([createFleet()]),
    '{"t":15000,"type":"inv',
  ]);
  const { verdict, causes } = (await readRun(run.path)).report;
  deepEqual([verdict, causes[0].code], ["invalid", "history-truncated"]);
});
