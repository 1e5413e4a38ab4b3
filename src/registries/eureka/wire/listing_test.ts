import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { decodeDelta, decodeListing } from "./listing.ts";

const instances = fc.uniqueArray(
  fc.record({
    app: fc.constantFrom("A", "B"),
    instanceId: fc.constantFrom("x", "y", "z"),
    status: fc.constantFrom("UP", "DOWN"),
    metadata: fc.record({ revision: fc.constantFrom("0", "1") }),
    actionType: fc.constantFrom("ADDED", "MODIFIED", "DELETED"),
  }),
  { selector: getKey },
);

function getKey({ app, instanceId }) {
  return app + instanceId;
}

function encodeBody(instances) {
  const application = [...Map.groupBy(instances, ({ app }) => app)]
    .map(([name, instance]) => ({ name, instance }));
  return Buffer.from(JSON.stringify({ applications: { apps__hashcode: "", application } }));
}

Deno.test("applying a delta equals a full fetch, and mutates no input listing", () => {
  const property = fc.property(fc.array(instances), instances, (starts, changes) => {
    const delta = decodeDelta(gzipSync(encodeBody(changes)));
    for (const start of starts) {
      const before = decodeListing(encodeBody(start));
      const end = [
        ...start.filter((old) => !changes.some((change) => getKey(change) === getKey(old))),
        ...changes.filter(({ actionType }) => actionType !== "DELETED"),
      ];
      const after = delta.applyTo(before);
      assert.deepEqual(after.applications, decodeListing(encodeBody(end)).applications);
      assert.deepEqual(before.applications, decodeListing(encodeBody(start)).applications);
      assert.equal(delta.applyTo(decodeListing(encodeBody(end))), after);
      const countStatus = (expectedStatus) =>
        end.filter(({ status }) => status === expectedStatus).length;
      assert.equal(
        after.hash,
        `DOWN_${countStatus("DOWN")}_UP_${countStatus("UP")}_`.replace(/[A-Z]+_0_/g, ""),
      );
    }
  });
  fc.assert(property, { seed: 1 });
});
