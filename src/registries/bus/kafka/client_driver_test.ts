import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { getServerNode } from "../../../network/rule.ts";
import { identifyByClientId } from "./client_driver.ts";

const createRequest = (id) =>
  Buffer.concat([Buffer.alloc(13, 0), Buffer.of(id.length), Buffer.from(`${id}9`)]);

Deno.test("a broker is identified by its client id, once that has arrived in full", () => {
  for (const id of ["raft-client-2", "2", "broker-2-fetcher-0"]) {
    const request = createRequest(id);
    assert.equal(identifyByClientId(request), getServerNode(1));
    for (let end = 0; end < request.length - 1; end++) {
      assert.equal(identifyByClientId(request.subarray(0, end)), "incomplete");
    }
  }
  assert.equal(identifyByClientId(createRequest("kafkajs")), "unknown");
});
