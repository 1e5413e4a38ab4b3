import assert from "node:assert/strict";
import { InputError } from "../common/errors.ts";
import { createRandom } from "../common/random.ts";
import { emitDeliveries } from "./block.ts";
import { createHistoryDirectory } from "./history_file_testing.ts";
import { readHistory, THREAD_BYTES } from "./reader.ts";

const random = createRandom(1);
const createId = () => Math.floor(random() * 1e9);
const createIds = (maxLength) =>
  Array.from({ length: Math.floor(random() * (maxLength + 1)) }, createId);
const LONG_HISTORY = Array.from({ length: 60_000 }, (_, line) => {
  const t = line / 4;
  if (line % 9 === 0) return { t, type: "up", id: createId(), service: "订单" };
  const [add, remove] = [createIds(line === 500 ? 50_000 : 2), createIds(2)];
  const revised = line % 7 === 0 && add.length > 0 && { revisions: { [add[0]]: 3 } };
  return {
    t,
    type: "view",
    sub: line % 1001 === 0 ? 2 ** 40 : createId(),
    add,
    remove,
    ...revised,
  };
});

function createLongHistory(lines = LONG_HISTORY) {
  const run = createHistoryDirectory(lines);
  assert.ok(Deno.statSync(run.history).size > 1.2 * THREAD_BYTES);
  return run;
}

function createCollector() {
  const seen = [];
  const onDelivery = (...delivery) => seen.push(delivery.join());
  const onRecord = (record) =>
    record.type === "view" ? emitDeliveries(record, onDelivery) : seen.push(JSON.stringify(record));
  return { seen, onRecord, onDelivery };
}

async function collectHistory({ history }, options) {
  const { seen, onRecord, onDelivery } = createCollector();
  return { seen, ...await readHistory(history, onRecord, { onDelivery, ...options }) };
}

const written = createCollector();
LONG_HISTORY.forEach(written.onRecord);

Deno.test("a long history is read back in order, with and without the fast path", async () => {
  using run = createLongHistory();
  assert.deepEqual(await collectHistory(run), { seen: written.seen, isComplete: true });
  assert.deepEqual(await collectHistory(run, { onDelivery: undefined }), {
    seen: written.seen,
    isComplete: true,
  });
});

Deno.test("a truncated long history is read up to the truncation, and is incomplete", async () => {
  using run = createLongHistory();
  const bytes = Deno.readFileSync(run.history);
  for (
    const cut of [bytes.subarray(0, -5), bytes.subarray(0, -9999), bytes.slice().fill(0, -9999)]
  ) {
    Deno.writeFileSync(run.history, cut);
    const { seen, isComplete } = await collectHistory(run);
    assert.ok(!isComplete && seen.length > 0.95 * written.seen.length);
    assert.deepEqual(seen, written.seen.slice(0, seen.length));
  }
});

Deno.test("damage in a long history is an error that names its line", async () => {
  for (
    const [line, problem] of [
      ['{"t":2,"ty', "not JSON"],
      [{ t: 2, type: "view", sub: 1, add: [1], remove: [] }, "t decreases from 12499.5 to 2"],
    ]
  ) {
    using run = createLongHistory(LONG_HISTORY.with(49_999, line));
    await assert.rejects(collectHistory(run), (error) => {
      assert.match(error.message, new RegExp(`:50000: .*${problem}`));
      return error instanceof InputError;
    });
  }
});

Deno.test("a long history that fails its checksum is an error", async () => {
  using run = createLongHistory();
  const bytes = Deno.readFileSync(run.history);
  bytes[bytes.length - 6] ^= 1;
  Deno.writeFileSync(run.history, bytes);
  await assert.rejects(collectHistory(run), /Cannot read/);
});

Deno.test("reading a long history stops when it is aborted", async () => {
  using run = createLongHistory();
  const controller = new AbortController();
  let count = 0;
  const onRecord = () => (count++, controller.abort(new Error("enough")));
  await assert.rejects(readHistory(run.history, onRecord, { signal: controller.signal }), /enough/);
  assert.ok(count < LONG_HISTORY.length / 2);
});
