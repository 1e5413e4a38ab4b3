import { Buffer } from "node:buffer";
// @ts-types="@types/dns-packet"
import packet, { type Answer, type RecordType } from "dns-packet";
import { sum } from "../../../common/collections.ts";
import { FrameDecoder, type FrameFormat, readUint } from "../../../protocols/framing.ts";
import { type SrvEntry, toSrvData, ZONE } from "./zone.ts";

export const NO_ERROR = 0;
export const NXDOMAIN = 3;

const UPDATE_FLAGS = 5 << 11;
/** RFC 2136 deletes one record by giving it the class NONE, which the codec has no name for. */
const CLASS_NONE = 254;
const HEADER_BYTES = 12;
/** The two high bits that start a compression pointer. */
const POINTER_TAG = 0xc0;
const TCP_FORMAT: FrameFormat = {
  headerBytes: 2,
  readBodyLength: (bytes, offset) => readUint(bytes, offset, 2),
};

/** Messages are encoded with id 0. The server's `max-udp-size` limits the response datagram. */
export function encodeQuery(name: string, type: RecordType): Buffer {
  const edns = { type: "OPT", name: ".", udpPayloadSize: 4096 } as Answer;
  return packet.encode({ questions: [{ name, type }], additionals: [edns] });
}

export interface RecordChange {
  op: "add" | "delete";
  entry: SrvEntry;
}

/** A dynamic update, which the server applies in order and atomically. */
export function encodeUpdate(name: string, ttlMs: number, changes: RecordChange[]): Buffer {
  const header = packet.encode({ flags: UPDATE_FLAGS, questions: [{ name: ZONE, type: "SOA" }] });
  header.writeUInt16BE(changes.length, 8);
  const records = changes.map(({ op, entry }) => {
    const ttl = op === "add" ? ttlMs / 1000 : 0;
    const record = packet.encode({ answers: [{ name, type: "SRV", ttl, data: toSrvData(entry) }] })
      .subarray(HEADER_BYTES);
    // The class follows the name's terminating zero and the 2-byte type.
    if (op === "delete") record.writeUInt16BE(CLASS_NONE, record.indexOf(0) + 3);
    return record;
  });
  return Buffer.concat([header, ...records]);
}

/** A dynamic update that replaces the zone's SOA record with `soa`, at the next serial number. */
export function encodeSerialIncrement(soa: Extract<Answer, { type: "SOA" }>): Buffer {
  const data = { ...soa.data, serial: (soa.data.serial! + 1) % 2 ** 32 };
  const questions = [{ name: ZONE, type: "SOA" as const }];
  return packet.encode({ flags: UPDATE_FLAGS, questions, authorities: [{ ...soa, data }] });
}

export function toDeletions(entries: SrvEntry[]): RecordChange[] {
  return entries.map((entry) => ({ op: "delete", entry }));
}

export function getResponseCode(reply: Buffer): number {
  return reply[3] & 0xf;
}

export function isTruncated(reply: Buffer): boolean {
  return (reply.readUInt16BE(2) & packet.TRUNCATED_RESPONSE) !== 0;
}

export function getAnswerCount(reply: Buffer): number {
  return reply.readUInt16BE(6);
}

/** Returns the offset after the name at `offset`, which ends with a zero or a 2-byte pointer. */
function skipName(message: Buffer, offset: number): number {
  while (message[offset] > 0 && message[offset] < POINTER_TAG) offset += 1 + message[offset];
  return offset + (message[offset] === 0 ? 1 : 2);
}

/** Calls `onAnswer` with the byte range of each answer record. `reply` must have one question. */
export function forEachAnswer(reply: Buffer, onAnswer: (start: number, end: number) => void): void {
  // A name is followed by type and class, and in a record by a TTL and the length of the data.
  let start = skipName(reply, HEADER_BYTES) + 4;
  for (let remaining = getAnswerCount(reply); remaining > 0; remaining--) {
    const dataOffset = skipName(reply, start) + 10;
    const end = dataOffset + readUint(reply, dataOffset - 2, 2);
    onAnswer(start, end);
    start = end;
  }
}

/** Decodes the record at `offset`. */
export function decodeAnswer(reply: Buffer, offset: number): Answer {
  // The codec exports `answer`, but its type declarations omit it.
  return (packet as unknown as { answer: { decode: typeof decodeAnswer } }).answer.decode(
    reply,
    offset,
  );
}

/** Prefixes `message` with its length. */
export function encodeTcpFrame(message: Buffer): Buffer {
  return Buffer.concat([Buffer.of(message.length >> 8, message.length & 0xff), message]);
}

/** `onMessage` gets a view of the pushed bytes, unless the message spans several pushes. */
export function createTcpDecoder(onMessage: (message: Buffer) => void): FrameDecoder {
  return new FrameDecoder(
    TCP_FORMAT,
    (bytes, start, end) =>
      onMessage(Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start)),
  );
}

/** Returns the messages of `stream`, or none if it ends inside one. */
export function decodeTcpFrames(stream: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  createTcpDecoder((message) => messages.push(message)).push(stream);
  const decodedBytes = sum(messages.map(({ length }) => TCP_FORMAT.headerBytes + length));
  return decodedBytes === stream.length ? messages : [];
}
