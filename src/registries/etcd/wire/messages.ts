import protobuf, { type Long } from "protobufjs";
import type { Method } from "../../../protocols/grpc/connection.ts";
import { RequestHeaders } from "../../../protocols/grpc/headers.ts";

/**
 * The fields that Rollcall uses, with their numbers in etcd's API. Keys are `bytes` there, which has
 * the wire format of `string`. The syntax is proto2, so that a foreign key need not be valid UTF-8.
 */
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Empty {}
  message Header { optional uint64 member = 2; optional int64 revision = 3; }
  message WriteResponse { optional Header header = 1; }
  message KeyValue {
    optional string key = 1; optional int64 createdAt = 2; optional int64 changedAt = 3;
    optional bytes value = 5; optional int64 lease = 6;
  }
  message Range {
    optional string key = 1; optional string end = 2; optional uint32 sortTarget = 6;
    optional bool local = 7; optional bool keysOnly = 8; optional bool countOnly = 9;
  }
  message RangeResponse {
    optional Header header = 1; repeated KeyValue entries = 2; optional int64 count = 4;
  }
  message Put { optional string key = 1; optional bytes value = 2; optional int64 lease = 3; }
  message Deleted { optional int64 count = 2; }

  message Grant { optional int64 seconds = 1; }
  message LeaseId { optional int64 id = 1; }
  message Lease { optional int64 id = 2; optional int64 seconds = 3; }
  message Leases { repeated LeaseId leases = 2; }

  message WatchCreate {
    optional string key = 1; optional string end = 2; optional int64 from = 3; optional uint32 id = 7;
  }
  message WatchCancel { optional uint32 id = 1; }
  message WatchRequest { optional WatchCreate create = 1; optional WatchCancel cancel = 2; }
  message Event { optional bool deleted = 1; optional KeyValue entry = 2; }
  message WatchResponse {
    optional int32 id = 2; optional bool created = 3; optional bool canceled = 4;
    optional string cancelReason = 6; repeated Event events = 11;
  }

  message Status {
    optional Header header = 1; optional string version = 2; optional uint64 leader = 4;
    optional uint64 committed = 5; optional uint64 term = 6; optional uint64 applied = 7;
    repeated string errors = 8;
  }
  message Alarm { optional uint32 type = 2; }
  message Alarms { repeated Alarm alarms = 2; }
  message Member { optional uint64 id = 1; repeated string peerUrls = 3; }
  message Members { repeated Member members = 2; }
  message NewMember { repeated string peerUrls = 1; }
  message Login { optional string name = 1; optional string password = 2; }
  message Token { optional string token = 2; }
`);

export type LeaseId = Long;

/** One key, or with `end` the keys in `[key, end)`. */
export interface KeyRange {
  key: string;
  end?: string;
}

export interface KeyValue {
  key: string;
  createdAt: Long;
  changedAt: Long;
  /** A view of the read buffer: valid only while the message is handled. */
  value: Uint8Array;
  lease: LeaseId;
}

export interface WatchEvent {
  deleted: boolean;
  entry: KeyValue;
}

interface WriteResponse {
  header: { member: Long; revision: Long };
}

interface RangeResponse extends WriteResponse {
  entries: KeyValue[];
  count: Long;
}

export interface WatchResponse {
  id: number;
  created: boolean;
  canceled: boolean;
  cancelReason: string;
  events: WatchEvent[];
}

export interface WatchRequest {
  create?: KeyRange & { from: number; id: number };
  cancel?: { id: number };
}

interface StatusResponse
  extends WriteResponse, Record<"leader" | "committed" | "term" | "applied", Long> {
  version: string;
  errors: string[];
}

type RangeRequest = KeyRange & {
  sortTarget?: number;
  local?: boolean;
  keysOnly?: boolean;
  countOnly?: boolean;
};
type PutRequest = { key: string; value?: Uint8Array; lease?: LeaseId };
type LeaseResponse = { id: LeaseId; seconds: Long };
type Alarm = { type: number };
type Member = { id: Long; peerUrls: string[] };
export type Login = { name: string; password: string };

function defineMethod<Request, Reply = unknown>(
  name: string,
  request: string,
  reply = "Empty",
): Method<Request, Reply> {
  const [requestType, replyType] = [root.lookupType(request), root.lookupType(reply)];
  return {
    path: `/etcdserverpb.${name}`,
    encode: (message) => requestType.encode(message as object).finish(),
    decode: (bytes) => replyType.decode(bytes) as Reply,
  };
}

export const API = {
  range: defineMethod<RangeRequest, RangeResponse>("KV/Range", "Range", "RangeResponse"),
  put: defineMethod<PutRequest, WriteResponse>("KV/Put", "Put", "WriteResponse"),
  delete: defineMethod<KeyRange, { count: Long }>("KV/DeleteRange", "Range", "Deleted"),
  watch: defineMethod<WatchRequest, WatchResponse>("Watch/Watch", "WatchRequest", "WatchResponse"),
  grant: defineMethod<{ seconds: number }, LeaseResponse>("Lease/LeaseGrant", "Grant", "Lease"),
  renew: defineMethod<{ id: LeaseId }, LeaseResponse>("Lease/LeaseKeepAlive", "LeaseId", "Lease"),
  revoke: defineMethod<{ id: LeaseId }>("Lease/LeaseRevoke", "LeaseId"),
  leases: defineMethod<object, { leases: unknown[] }>("Lease/LeaseLeases", "Empty", "Leases"),
  status: defineMethod<object, StatusResponse>("Maintenance/Status", "Empty", "Status"),
  alarms: defineMethod<object, { alarms: Alarm[] }>("Maintenance/Alarm", "Empty", "Alarms"),
  members: defineMethod<object, { members: Member[] }>("Cluster/MemberList", "Empty", "Members"),
  addMember: defineMethod<{ peerUrls: string[] }>("Cluster/MemberAdd", "NewMember"),
  removeMember: defineMethod<{ id: Long }>("Cluster/MemberRemove", "Member"),
  logIn: defineMethod<Login, { token: string }>("Auth/Authenticate", "Login", "Token"),
};

const AUTHORITY = "localhost";
export const DEFAULT_HEADERS = new RequestHeaders(AUTHORITY);
/** A member without a leader rejects a call with these headers, or ends it. */
export const REQUIRE_LEADER_HEADERS = new RequestHeaders(AUTHORITY, { hasleader: "true" });

/** For revisions and counts only: an id needs all 64 bits. */
export function toNumber({ high, low }: Long): number {
  return high * 2 ** 32 + (low >>> 0);
}

export function isSameId(a: Long | undefined, b: Long | undefined): boolean {
  return a?.low === b?.low && a?.high === b?.high;
}
