/** Input beyond these limits is rejected before it can exhaust time or memory. */
export const LIMITS = {
  fileBytes: 1024 * 1024,
  aliases: 1000,
  services: 10_000,
  groups: 1000,
  clients: 200_000,
  subscriptions: 2_000_000,
  /** Processes of real clients. */
  processes: 200,
  /** The maximum of any one duration, and of the whole timeline. */
  durationMs: 7 * 24 * 3600 * 1000,
  steps: 1000,
  repeats: 10_000,
  actions: 1_000_000,
  /** Members that the planner examines to select targets or compute reachability, in total. */
  visits: 50_000_000,
  variants: 50,
  /** Problems shown for one scenario. */
  problems: 100,
  /** Servers in `registry.connect`. */
  addresses: 32,
  payloadBytes: 512 * 1024,
};
