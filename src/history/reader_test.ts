import assert from "node:assert/strict";
import { InputError } from "../common/errors.ts";
import { createHistoryDirectory } from "./history_file_testing.ts";
import { readHistory } from "./reader.ts";
import { HistoryWriter } from "./writer.ts";

const BEGIN = { t: 1, type: "begin" };
const END = { t: 9, type: "end" };
// Enough to span chunks, with a multi-byte character that a chunk boundary can split.
const MANY_RECORDS = Array.from(
  { length: 8000 },
  (_, id) => ({ t: id / 8, type: "up", id, service: "订单订单" }),
);

async function readRecords(path) {
  const records = [];
  await readHistory(path, (record) => records.push(record));
  return records;
}

async function readLines(...lines) {
  using run = createHistoryDirectory(lines);
  return await readRecords(run.history);
}

Deno.test("written records are read back unchanged", async () => {
  using run = createHistoryDirectory([]);
  const writer = new HistoryWriter(run.history, assert.ifError);
  for (const batch of [MANY_RECORDS.slice(0, 10), [], MANY_RECORDS.slice(10)]) writer.write(batch);
  await writer.close();
  assert.deepEqual(await readRecords(run.history), MANY_RECORDS);
});

Deno.test("a failed write calls onError and rejects close", async () => {
  using run = createHistoryDirectory([]);
  const errors = [];
  const writer = new HistoryWriter(`${run.path}/absent/history`, (error) => errors.push(error));
  writer.write([BEGIN]);
  await assert.rejects(writer.close(), /Cannot write/);
  assert.match(errors.join(), /Cannot write/);
});

Deno.test("unknown types, unknown keys and blank lines are skipped", async () => {
  assert.deepEqual(await readLines({ ...BEGIN, mood: 1 }, "", { t: 0, type: "weather" }, END), [
    BEGIN,
    END,
  ]);
});

Deno.test("a truncated file is read up to the truncation", async () => {
  assert.deepEqual(await readLines(BEGIN, '{"t":9,"ty'), [BEGIN]);
  using run = createHistoryDirectory(MANY_RECORDS);
  Deno.truncateSync(run.history, Deno.statSync(run.history).size >> 1);
  const records = await readRecords(run.history);
  assert.ok(records.length > 1000 && records.length < MANY_RECORDS.length);
  assert.deepEqual(records, MANY_RECORDS.slice(0, records.length));
});

Deno.test("any other damage is an error that names its line", async () => {
  for (
    const [line, problem] of [
      ['{"t":2,"ty', "not JSON"],
      [{ t: 2, sub: 1, remove: [1] }, "no type"],
      ["null", "no type"],
      [{ t: 2, type: "down" }, '"id" in a down record'],
      [{ t: 2, type: "view", sub: 1, add: ["1"] }, '"add.0" in a view record'],
      [{ t: 2, type: "update", id: 1, revision: 1, weight: 0.1 }, '"weight"'],
      [{ t: 0.5, type: "down", id: 1 }, "t decreases from 1 to 0.5"],
      [{ t: 1.8e15, type: "down", id: 1 }, "too far from 0 to be in milliseconds"],
      [{ t: 2, type: "lag", source: "main", ms: [1e17] }, '"ms.0" in a lag record'],
      [{ t: 2, type: "run", format: 2, scenario: "next", seed: 1 }, "format 2 is newer"],
    ]
  ) {
    await assert.rejects(readLines(BEGIN, line, END), (error) => {
      assert.match(error.message, new RegExp(`:2: .*${problem}`));
      return error instanceof InputError;
    });
  }
});

Deno.test("files that were concatenated, or padded with zeros, are complete", async () => {
  using first = createHistoryDirectory([BEGIN, ""]);
  using second = createHistoryDirectory([END]);
  const parts = [first, second].map(({ history }) => Deno.readFileSync(history));
  for (const zeros of [0, 1, 300_000]) {
    Deno.writeFileSync(first.history, Buffer.concat([...parts, Buffer.alloc(zeros)]));
    assert.deepEqual(await readRecords(first.history), [BEGIN, END]);
    assert.deepEqual(await readHistory(first.history, () => {}), { isComplete: true });
  }
});

Deno.test("a file that is not gzip, or fails its checksum, is an error", async () => {
  using run = createHistoryDirectory([BEGIN, END]);
  const bytes = Deno.readFileSync(run.history);
  bytes[bytes.length - 6] ^= 1;
  for (const damaged of [bytes, new TextEncoder().encode(JSON.stringify(BEGIN))]) {
    Deno.writeFileSync(run.history, damaged);
    await assert.rejects(readRecords(run.history), /Cannot read .* damaged, or is not gzip/);
  }
});
