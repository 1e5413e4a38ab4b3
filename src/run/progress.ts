export type Phase =
  | "preparing"
  | "starting servers"
  | "warming up"
  | "playing"
  | "settling"
  | "cleaning up";

export interface Progress {
  phase: Phase;
  /** What the phase is waiting for, if its name does not say. */
  detail?: string;
  /** The timeline time. Absent before the timeline starts. */
  timelineMs?: number;
  clients: number;
  connected: number;
  wrongEntries: number;
}
