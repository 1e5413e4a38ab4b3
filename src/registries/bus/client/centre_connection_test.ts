import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { formatLine } from "../wire/protocol.ts";
import { CentreConnection } from "./centre_connection.ts";
import { MessageDecoder } from "./message_decoder.ts";

const push = fc.record({
  list: fc.constantFrom("orders", "订单"),
  step: fc.nat(2),
  revisions: fc.uniqueArray(fc.tuple(fc.nat(9), fc.nat(9)), {
    selector: ([id]) => id,
    maxLength: 4,
  }),
  removed: fc.array(fc.nat(9), { maxLength: 2 }),
});

Deno.test("pushes are decoded for any read boundaries, even if they share a cache slot", async () => {
  const decoder = new MessageDecoder((_, name) => Number(name));
  const property = fc.property(
    fc.array(push),
    fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 }),
    (pushes, sizes) => {
      const bytes = Buffer.from(
        pushes.map(({ revisions, removed, ...head }) =>
          formatLine({
            op: "push",
            centre: "c",
            ...head,
            remove: removed.map(String),
            set: revisions.map(([id, revision]) => [String(id), JSON.stringify({ revision })]),
          })
        ).join(""),
      );
      const messages = [];
      const connection = new CentreConnection({ connect() {} }, 0, decoder, {
        onMessage: (message) => messages.push(message),
      });
      connection.onOpen();
      for (let offset = 0, i = 0; offset < bytes.length; i++) {
        const chunk = Buffer.from(bytes.subarray(offset, offset += sizes[i % sizes.length]));
        connection.onData(chunk);
        // The next read overwrites the buffer.
        chunk.fill(0);
      }
      assert.deepEqual(
        messages,
        pushes.map((push) => ({
          op: "push",
          centre: "c",
          ...push,
          revisions: new Map(push.revisions),
        })),
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
