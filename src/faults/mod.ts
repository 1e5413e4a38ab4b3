import { z } from "zod";
import { churn } from "./churn.ts";
import { crash } from "./crash.ts";
import { delay } from "./delay.ts";
import { evict } from "./evict.ts";
import { expire } from "./expire.ts";
import type { Fault } from "./fault.ts";
import { partition } from "./partition.ts";
import { pause } from "./pause.ts";
import { publish } from "./publish.ts";
import { reset } from "./reset.ts";
import { restart } from "./restart.ts";
import { skew } from "./skew.ts";
import { start } from "./start.ts";
import { stop } from "./stop.ts";
import { throttle } from "./throttle.ts";
import { update } from "./update.ts";

export const faults = [
  start,
  stop,
  crash,
  restart,
  update,
  churn,
  pause,
  expire,
  evict,
  skew,
  partition,
  delay,
  throttle,
  reset,
  publish,
];

const [first, ...others] = faults.map(({ schema }) => schema);
export const stepSchema = z.discriminatedUnion("do", [first, ...others]);
export type Step = z.output<typeof stepSchema>;

const faultByVerb: Record<string, Fault> = Object.fromEntries(
  faults.map((fault) => [fault.schema.shape.do.value, fault]),
);

export function getFault(step: Step): Fault {
  return faultByVerb[step.do];
}
