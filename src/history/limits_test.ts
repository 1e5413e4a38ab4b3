import assert from "node:assert/strict";
import { LIMITS } from "../validation/limits.ts";
import { createHistoryDirectory } from "./history_file_testing.ts";
import { hasTooManyValues, MAX_LINE_BYTES } from "./parser.ts";
import { readHistory } from "./reader.ts";
import { HistoryDamageError } from "./unzip.ts";

const BEGIN = { t: 1, type: "begin" };

async function assertDamaged(lines, expectedMessage) {
  using directory = createHistoryDirectory(lines);
  await assert.rejects(readHistory(directory.history, () => {}), (error) => {
    assert.ok(error instanceof HistoryDamageError, error.stack);
    assert.match(error.message, expectedMessage);
    return true;
  });
}

Deno.test("a line above the maximum length is damage, with its line number", async () => {
  await assertDamaged([BEGIN, "x".repeat(MAX_LINE_BYTES + 1)], /:2: this line is longer than 64/);
});

Deno.test("a long run of blank lines is damage, and scattered ones are skipped", async () => {
  await assertDamaged(["\n".repeat(100_000)], /:1001: .* blank lines/);
  await assertDamaged([BEGIN, " \r\n".repeat(100_000)], /blank lines/);
  using directory = createHistoryDirectory(Array(2000).fill([BEGIN, ""]).flat());
  let recordCount = 0;
  await readHistory(directory.history, () => recordCount++);
  assert.equal(recordCount, 2000);
});

Deno.test("a line with more values than any record is damage, whatever it starts with", async () => {
  const objects = `[${"{},".repeat(2_000_000)}{}]`;
  for (const line of [objects, `{"t":2,"type":"future","text":"\\"","list":${objects}}`]) {
    await assertDamaged([BEGIN, line], /:2: this line is not a record: it has more than/);
  }
});

Deno.test("the largest records of a scenario within the limits are below the value limit", () => {
  const createList = (length, json) => `[${Array(length).fill(json).join()}]`;
  const ids = createList(LIMITS.clients + LIMITS.actions, "1000000");
  const groups = createList(LIMITS.groups, '{"group":"a","sessionMs":1}');
  const step = `{"do":"partition","at":1,"name":"a","until":2,"sessionsOutlasted":${groups}}`;
  for (
    const line of [
      `{"t":1,"type":"unreachable","subs":${ids},"ids":${ids}}`,
      `{"t":1,"type":"run","steps":${createList(LIMITS.steps, step)}}`,
      `{"t":1,"type":"invalid","reason":"${",".repeat(4_000_000)}"}`,
    ]
  ) assert.equal(hasTooManyValues(new TextEncoder().encode(line)), false);
});

Deno.test("a long list is accepted entirely, or rejected at its first invalid element", async () => {
  const subs = Array(50_000).fill(1);
  const record = { t: 1, type: "unreachable", subs, ids: [2] };
  using directory = createHistoryDirectory([record]);
  const records = [];
  await readHistory(directory.history, (record) => records.push(record));
  assert.deepEqual(records, [record]);
  await assertDamaged([{ ...record, subs: [...subs, null, null] }], /:1: "subs\.50000"/);
});
