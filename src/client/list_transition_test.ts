import assert from "node:assert/strict";
import { applyTransition, NO_PROVIDERS } from "./list_transition.ts";

Deno.test("each view gets only the differences from its own previous list", () => {
  const first = new Map([[1, 0], [2, 0], [3, 0]]);
  const second = new Map([[1, 0], [2, 1], [4, 0]]);
  const getCalls = (previous, next) => {
    const calls = [];
    const view = {
      set: (id, revision) => calls.push(`set ${id} ${revision}`),
      delete: (id) => calls.push(`delete ${id}`),
    };
    applyTransition(view, previous, next);
    return calls;
  };
  assert.deepEqual(getCalls(first, second), ["set 2 1", "set 4 0", "delete 3"]);
  assert.deepEqual(getCalls(NO_PROVIDERS, second), ["set 1 0", "set 2 1", "set 4 0"]);
  assert.deepEqual(getCalls(first, NO_PROVIDERS), ["delete 1", "delete 2", "delete 3"]);
  assert.deepEqual(getCalls(first, second), ["set 2 1", "set 4 0", "delete 3"]);
});
