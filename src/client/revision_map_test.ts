import assert from "node:assert/strict";
import * as fc from "fast-check";
import { RevisionMap } from "./revision_map.ts";

Deno.test("a revision map has the same content as a Map, and reports each change", () => {
  const change = fc.tuple(fc.nat(40), fc.constantFrom(undefined, 0, 0, 1, 2 ** 31 - 1));
  const checkChanges = (changes) => {
    const [map, expected] = [new RevisionMap(), new Map()];
    for (const [id, revision] of changes) {
      const isChange = expected.get(id) !== revision;
      assert.equal(revision === undefined ? map.delete(id) : map.set(id, revision), isChange);
      if (revision === undefined) expected.delete(id);
      else expected.set(id, revision);
      assert.equal(map.get(id), revision);
    }
    const entries = map.filterIds(() => true).map((id) => [id, map.get(id)]);
    assert.deepEqual(entries, [...expected].sort(([a], [b]) => a - b));
  };
  fc.assert(fc.property(fc.array(change, { size: "medium" }), checkChanges), { seed: 1 });
});
