import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { FrameDecoder, readUint } from "./framing.ts";

const FORMAT = {
  headerBytes: 5,
  readBodyLength: (bytes, offset) => readUint(bytes, offset + 1, 4),
};
const TAG = 7;

function encodeHeader(length) {
  const header = Buffer.alloc(FORMAT.headerBytes, TAG);
  header.writeUInt32BE(length, 1);
  return header;
}

/** Pushes `stream` in reads of `sizes`, from the middle of one reused buffer. */
function pushInReads(decoder, stream, sizes) {
  const buffer = Buffer.alloc(70);
  for (let offset = 0, index = 0; offset < stream.length; index++) {
    const length = stream.copy(buffer.fill(0xff), 3, offset, offset += sizes[index % sizes.length]);
    if (!decoder.push(buffer, 3, 3 + length)) return false;
  }
  return true;
}

Deno.test("frames are decoded for any read boundaries, up to the first over the limit", () => {
  const bodies = fc.array(fc.uint8Array({ maxLength: 30, size: "max" }));
  const sizes = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
  const limit = fc.option(fc.nat(40), { nil: undefined });
  const property = fc.property(bodies, sizes, limit, (bodies, sizes, limit) => {
    const decoded = [];
    const decoder = new FrameDecoder(FORMAT, (bytes, start, end) => {
      assert.equal(bytes[start - FORMAT.headerBytes], TAG);
      decoded.push(new Uint8Array(bytes.subarray(start, end)));
    }, limit);
    const stream = Buffer.concat(bodies.flatMap((body) => [encodeHeader(body.length), body]));
    const oversizedIndex = bodies.findIndex((body) => body.length > limit);
    assert.equal(pushInReads(decoder, stream, sizes), oversizedIndex < 0);
    assert.deepEqual(decoded, oversizedIndex < 0 ? bodies : bodies.slice(0, oversizedIndex));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

Deno.test("a length over the limit is rejected before its body arrives, sign bit included", () => {
  for (const length of [101, 2 ** 31, 2 ** 32 - 1]) {
    for (const size of [1, FORMAT.headerBytes]) {
      const decoder = new FrameDecoder(FORMAT, () => assert.fail("no frame is complete"), 100);
      assert.equal(pushInReads(decoder, encodeHeader(length), [size]), false);
    }
  }
});
