import assert from "node:assert/strict";
import * as fc from "fast-check";
import { IdMap, IdSet, IdTable } from "./id_collections.ts";

Deno.test("IdMap agrees with Map when ids collide in its table", async () => {
  const id = fc.oneof(fc.constantFrom(0, 1, 64, 65, 128, -64, 0.5, 2 ** 32), fc.nat(300));
  const operations = fc.array(fc.tuple(fc.constantFrom("add", "delete", "get"), id), {
    size: "large",
  });
  const assertMatchesMap = (operations) => {
    const [map, plain] = [new IdMap(), new Map()];
    for (const [operation, id] of operations) {
      if (operation === "add") map.add(plain.set(id, { id }).get(id));
      else if (operation === "delete") [map, plain].forEach((collection) => collection.delete(id));
      else assert.equal(map.get(id), plain.get(id));
    }
    assert.deepEqual(new Set(map.listItems()), new Set(plain.values()));
    assert.equal(map.size, plain.size);
  };
  await fc.assert(fc.property(operations, assertMatchesMap), { seed: 1 });
});

const baseId = fc.constantFrom(0, -300, 8192, 2 ** 31, 2 ** 32, 2 ** 45);
const id = fc.tuple(baseId, fc.integer({ min: -40, max: 300 })).map(([base, by]) => base + by);

Deno.test("IdTable and IdSet agree with Map", async () => {
  const assertMatchesMap = (operations) => {
    const [table, set, plain] = [new IdTable(), new IdSet(), new Map()];
    for (const [id, value] of operations) {
      table.set(id, value);
      set[value > 0 ? "add" : "delete"](id);
      plain.set(id, value);
    }
    for (const id of operations.flatMap(([id]) => [id, id + 1, id + 32, id + 256, id - 2 ** 32])) {
      assert.deepEqual([table.get(id), set.has(id)], [plain.get(id) ?? 0, plain.get(id) > 0]);
    }
  };
  const operations = fc.array(fc.tuple(id, fc.nat(3)), { maxLength: 200, size: "max" });
  await fc.assert(fc.property(operations, assertMatchesMap), { seed: 1 });
});
