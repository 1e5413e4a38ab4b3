import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { JuteWriter } from "../wire/jute.ts";
import { stripHandshakeAddress } from "./election_handshake.ts";

Deno.test("a handshake is reduced to its server id in any chunking, and votes pass unchanged", () => {
  const property = fc.property(
    fc.bigInt({ min: 1n, max: 255n }),
    fc.string(),
    fc.uint8Array({ maxLength: 60, size: "max" }),
    fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 }),
    (id, address, votes, sizes) => {
      const handshake = new JuteWriter().writeLong(-65536n).writeLong(id).writeString(address)
        .takeBytes();
      const rewrite = stripHandshakeAddress();
      let forwardedHex = "";
      const bytes = Buffer.concat([handshake, votes]);
      for (let offset = 0, index = 0; offset < bytes.length; index++) {
        const chunk = new Uint8Array(bytes.subarray(offset, offset += sizes[index % sizes.length]));
        forwardedHex += rewrite(chunk).toHex();
        // A socket reuses its read buffer.
        chunk.fill(0xff);
      }
      assert.equal(
        forwardedHex,
        new JuteWriter().writeLong(id).takeBytes().toHex() + votes.toHex(),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
