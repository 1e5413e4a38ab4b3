import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { FrameDecoder } from "../framing.ts";
import { GrpcConnection, StatusCode } from "./connection.ts";
import {
  encodeFrame,
  encodeMessage,
  encodeWindowUpdate,
  Flag,
  FRAME_FORMAT,
  FRAME_HEADER_BYTES,
  FrameType,
  INITIAL_WINDOW_BYTES,
  MAX_FRAME_BYTES,
} from "./frames.ts";
import { decodeHeaders, encodeHeaders, RequestHeaders } from "./headers.ts";

const ECHO = { path: "/test.Echo/Say", encode: (text) => Buffer.from(text), decode: String };
const HEADERS = new RequestHeaders("example.test", { shared: "yes" });
const TRAILERS = encodeHeaders({ "grpc-status": "5", "grpc-message": "no such key" });
const NOT_FOUND = { code: StatusCode.notFound, message: "no such key" };

/** Sends `request` on stream 1. `sent` has the frames after the preface. */
function startCall(request = "hello", metadata = undefined) {
  const sent = [];
  const replies = [];
  const statuses = [];
  const decoder = new FrameDecoder(FRAME_FORMAT, (bytes, start, end) => {
    const [type, flags] = bytes.subarray(start - FRAME_HEADER_BYTES + 3);
    sent.push({ type, flags, body: Buffer.from(bytes.subarray(start, end)) });
  });
  const transport = { write() {}, onHandshake() {} };
  const connection = new GrpcConnection(transport);
  transport.write = (bytes) => decoder.push(bytes);
  const handler = {
    onReply: (reply) => replies.push(reply),
    onEnd: (status) => statuses.push(status),
  };
  connection.openCall(ECHO, handler, HEADERS, metadata)(request, true);
  const receive = (type, flags, ...parts) =>
    connection.receive(encodeFrame(type, flags, 1, ...parts));
  return { connection, sent, replies, statuses, receive };
}

Deno.test("a call sends the authority, the shared metadata and its own, and nothing else", () => {
  const { sent: [headers, data] } = startCall("hello", { token: "abc" });
  assert.deepEqual(decodeHeaders(headers.body), {
    ":method": "POST",
    ":scheme": "http",
    ":path": ECHO.path,
    ":authority": "example.test",
    "content-type": "application/grpc",
    "te": "trailers",
    "shared": "yes",
    "token": "abc",
  });
  assert.deepEqual([headers.type, headers.flags], [FrameType.headers, Flag.endHeaders]);
  assert.deepEqual([data.flags, data.body], [Flag.endStream, encodeMessage(Buffer.from("hello"))]);
});

Deno.test("request headers larger than a frame continue in CONTINUATION frames", () => {
  const token = "X".repeat(2 * MAX_FRAME_BYTES);
  const frames = startCall("", { token }).sent.slice(0, -1);
  assert.deepEqual(frames.map(({ type, flags }) => [type, flags]), [
    [FrameType.headers, 0],
    [FrameType.continuation, 0],
    [FrameType.continuation, Flag.endHeaders],
  ]);
  assert.ok(frames.every(({ body }) => body.length <= MAX_FRAME_BYTES));
  assert.equal(decodeHeaders(Buffer.concat(frames.map(({ body }) => body))).token, token);
});

Deno.test("padding and priority fields are not part of a message or of the trailers", () => {
  const { replies, statuses, receive } = startCall();
  const message = encodeMessage(Buffer.from("reply"));
  const [padLength, padding, priority] = [Buffer.of(3), Buffer.alloc(3), Buffer.alloc(5, 0xff)];
  receive(FrameType.data, Flag.padded, padLength, message.subarray(0, 7), padding);
  receive(FrameType.data, Flag.padded, Buffer.of(0), message.subarray(7));
  const flags = Flag.endStream | Flag.endHeaders | Flag.padded | Flag.priority;
  receive(FrameType.headers, flags, padLength, priority, TRAILERS, padding);
  assert.deepEqual([replies, statuses], [["reply"], [NOT_FOUND]]);
});

Deno.test("a call ends with the last CONTINUATION of its trailers, not of its headers", () => {
  const { connection, statuses, receive } = startCall();
  receive(FrameType.headers, 0, encodeHeaders({ ":status": "200" }));
  receive(FrameType.continuation, Flag.endHeaders, encodeHeaders({ server: "test" }));
  const first = encodeFrame(FrameType.headers, Flag.endStream, 1, TRAILERS.subarray(0, 4));
  connection.receive(first);
  // The next read overwrites the buffer.
  first.fill(0);
  receive(FrameType.continuation, 0, TRAILERS.subarray(4, 9));
  assert.deepEqual(statuses, []);
  receive(FrameType.continuation, Flag.endHeaders, TRAILERS.subarray(9));
  assert.deepEqual(statuses, [NOT_FOUND]);
});

Deno.test("a message larger than the window waits for both window updates", () => {
  const { connection, sent } = startCall("x".repeat(INITIAL_WINDOW_BYTES));
  const countDataBytes = () => Buffer.concat(sent.slice(1).map(({ body }) => body)).length;
  connection.receive(encodeWindowUpdate(1, 100));
  assert.equal(countDataBytes(), INITIAL_WINDOW_BYTES);
  connection.receive(encodeWindowUpdate(0, 100));
  assert.deepEqual(
    [countDataBytes(), sent.at(-1).flags],
    [INITIAL_WINDOW_BYTES + 5, Flag.endStream],
  );
});
