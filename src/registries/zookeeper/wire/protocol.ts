/** Opcodes of the ZooKeeper client protocol. */
export const Op = {
  create: 1,
  delete: 2,
  exists: 3,
  getData: 4,
  setData: 5,
  getChildren: 8,
  sync: 9,
  ping: 11,
  multi: 14,
  auth: 100,
  setWatches2: 105,
  addWatch: 106,
  closeSession: -11,
} as const;

export const Xid = { event: -1, ping: -2, auth: -4, setWatches: -8 } as const;

export const Code = {
  ok: 0,
  /** Never sent by a server: the outcome of the request is unknown. */
  connectionLoss: -4,
  noNode: -101,
  noAuth: -102,
  nodeExists: -110,
  notEmpty: -111,
  invalidAcl: -114,
  authFailed: -115,
  authRequired: -124,
  quotaExceeded: -125,
  /** THROTTLEDOP: the request waited for over `throttled_op_wait_time`, and was not executed. */
  throttled: -127,
} as const;

export const WatchEvent = { created: 1, deleted: 2, dataChanged: 3, childrenChanged: 4 } as const;

/** Fractions of the session timeout, with the Java client's values. */
export const PING_INTERVAL_RATIO = 1 / 3;
export const READ_TIMEOUT_RATIO = 2 / 3;
export const EXPIRATION_TIMEOUT_RATIO = 4 / 3;
export const MAX_PING_INTERVAL_MS = 10_000;
