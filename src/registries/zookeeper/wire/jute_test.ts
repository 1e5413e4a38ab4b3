import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { createRandomBytes } from "../../../network/loopback_testing.ts";
import { JuteReader, JuteWriter } from "./jute.ts";

const field = fc.oneof(
  fc.tuple(fc.constant("Int"), fc.integer()),
  fc.tuple(fc.constant("Long"), fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
  fc.tuple(fc.constant("String"), fc.string({ unit: "grapheme" })),
  fc.tuple(fc.constant("Buffer"), fc.nat(100_000).map((length) => createRandomBytes(length))),
);

Deno.test("frames round-trip, wherever takeBytes is called between them", () => {
  const frames = fc.array(fc.record({ fields: fc.array(field), take: fc.boolean() }));
  const property = fc.property(frames, (frames) => {
    const writer = new JuteWriter();
    // Retained without a copy, as by a socket.
    const taken = [];
    for (const { fields, take } of frames) {
      writer.beginFrame();
      for (const [kind, value] of fields) writer[`write${kind}`](value);
      writer.endFrame();
      if (take) taken.push(writer.takeBytes());
    }
    const reader = new JuteReader(Buffer.concat([...taken, writer.takeBytes()]));
    for (const { fields } of frames) {
      const end = reader.readInt() + reader.offset;
      for (const [kind, value] of fields) assert.deepEqual(reader[`read${kind}`](), value);
      assert.equal(reader.offset, end);
    }
    assert.equal(reader.offset, reader.bytes.length);
  });
  fc.assert(property, { seed: 1 });
});

Deno.test("a frame's encoding is independent of the slab boundary", () => {
  const expected = "00000013" + "fffffffe" + "0102030405060708" + "01" + "00000002" + "c3a9";
  for (let freeBytes = 0; freeBytes <= expected.length / 2; freeBytes++) {
    const writer = new JuteWriter();
    writer.writeBuffer(new Uint8Array(64 * 1024 - 4 - freeBytes)).takeBytes();
    writer.beginFrame().writeInt(-2).writeLong(0x0102030405060708n).writeBool(true).writeString("é")
      .endFrame();
    assert.equal(writer.takeBytes().toHex(), expected);
  }
});

Deno.test("a null field reads as empty", () => {
  const reader = new JuteReader(new JuteWriter().writeInt(-1).writeInt(7).takeBytes());
  assert.deepEqual([reader.readBuffer().length, reader.readInt()], [0, 7]);
});
