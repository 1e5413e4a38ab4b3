export const COORDINATOR_PORT = 7654;
export const MAX_SHARDS = 256;
