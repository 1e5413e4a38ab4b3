import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { createRandom } from "../../common/random.ts";
import { BodyReader } from "./body.ts";

// A small alphabet, so that bodies are often equal or share a prefix.
const chunk = fc.string({ unit: fc.constantFrom("a", "b"), minLength: 1, maxLength: 2 });
const bodies = fc.array(fc.array(chunk, { maxLength: 3 }), { maxLength: 12, size: "max" });

Deno.test("interleaved bodies are assembled correctly, and equal ones share one buffer", () => {
  const property = fc.property(bodies, fc.nat(), (sent, seed) => {
    const random = createRandom(seed);
    const recent = [];
    const bodiesByText = new Map();
    const transfers = sent.map((chunks) => ({
      remainingChunks: [...chunks],
      text: chunks.join(""),
    }));
    while (transfers.length > 0) {
      const index = Math.floor(random() * transfers.length);
      const transfer = transfers[index];
      transfer.reader ??= new BodyReader(recent);
      if (transfer.remainingChunks.length > 0) {
        const bytes = Buffer.from(transfer.remainingChunks.shift());
        transfer.reader.add(bytes);
        bytes.fill("!");
        continue;
      }
      transfers.splice(index, 1);
      const body = transfer.reader.finish();
      assert.equal(body.toString(), transfer.text);
      assert.equal(body, bodiesByText.getOrInsert(transfer.text, body));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
