import assert from "node:assert/strict";
import * as fc from "fast-check";
import { emitDeliveries } from "./block.ts";
import { recordSchemas } from "./records.ts";
import { ViewScanner } from "./view_scanner.ts";

const schema = recordSchemas.find(({ shape }) => shape.type.value === "view");
const id = fc.oneof(fc.nat(4), fc.nat(999_999_999));
const line = fc.tuple(
  fc.bigInt(0n, 10n ** 13n),
  id,
  fc.array(id, { maxLength: 3 }),
  fc.array(id, { maxLength: 3 }),
  fc.option(fc.dictionary(id.map(String), id, { minKeys: 1, maxKeys: 2 }), { nil: undefined }),
).map(([hundredths, sub, add, remove, revisions]) =>
  JSON.stringify({ t: Number(hundredths) / 100, type: "view", sub, add, remove, revisions })
).filter((text) => parse(text).length > 0);

function parse(text) {
  const deliveries = [];
  emitDeliveries(schema.parse(JSON.parse(text)), (...delivery) => deliveries.push(delivery));
  return deliveries;
}

function scan(text) {
  const scanner = new ViewScanner(new TextEncoder().encode(`${text}\n`));
  const scanned = scanner.scanLine();
  assert.equal(scanner.offset, scanned ? text.length + 1 : 0);
  if (!scanned) return;
  const deliveries = [];
  // Truncated to 32 bits, as in a block.
  scanner.emitDeliveries((t, ...fields) => deliveries.push([t, ...Int32Array.from(fields)]));
  return deliveries;
}

Deno.test("every view line that a run writes is scanned, as the schema reads it", async () => {
  const checkAgreement = (text) => assert.deepEqual(scan(text), parse(text));
  await fc.assert(fc.property(line, checkAgreement), { seed: 1, numRuns: 1000 });
});

Deno.test("a damaged view line is either not scanned or read as the schema reads it", async () => {
  const seen = { scanned: 0, left: 0 };
  const patch = fc.constantFrom("", ...'019.,-e"[]{}: x', "7".repeat(12));
  const checkAgreement = (text, position, deleteCount, patch) => {
    const at = position % (text.length + 1);
    const damaged = text.slice(0, at) + patch + text.slice(at + deleteCount);
    const deliveries = scan(damaged);
    seen[deliveries ? "scanned" : "left"]++;
    if (deliveries) assert.deepEqual(deliveries, parse(damaged));
  };
  const [position, deleteCount] = [fc.noBias(fc.nat(9999)), fc.constantFrom(0, 1, 2, 999)];
  await fc.assert(fc.property(line, position, deleteCount, patch, checkAgreement), {
    seed: 1,
    numRuns: 8000,
  });
  assert.ok(seen.scanned > 200 && seen.left > 200);
});
