import { signedDuration } from "../validation/quantities.ts";
import { createProof, defineFault, formatClientClause, getSpreadBounds } from "./fault.ts";
import { createStepSchema, healDelay, over, who } from "./fields.ts";
import { REGISTRANT_KINDS } from "./lifecycle.ts";

/** The clock belongs to the host, so it can be set while the member is down. */
const ANY_REGISTRANT = { clients: () => true, kinds: REGISTRANT_KINDS, stateLabel: "in the fleet" };

export const skew = defineFault({
  schema: createStepSchema("skew", {
    who,
    over,
    for: healDelay,
    by: signedDuration.refine((ms) => ms !== 0, "must not be 0s. Use an offset such as -5m.")
      .describe("Added to the clock; -5m sets it back."),
  }),
  requiredCapability: "skew",
  getBounds: (step) => ({ ...getSpreadBounds(step), kinds: REGISTRANT_KINDS }),

  plan(step, execution) {
    const { planner } = execution;
    const { members } = execution.selectTargets(step, ANY_REGISTRANT);
    planner.enqueueSpread(members, step.over, (member) => {
      const shiftClock = (byMs: number) => {
        const id = member.incarnation?.id ?? 0;
        planner.emit({ on: "client", op: "skew", slot: member.slot, id, byMs });
      };
      shiftClock(step.by);
      planner.enqueueHeal(step.for, () => shiftClock(-step.by));
    });
  },

  prove: ({ clients }) =>
    createProof(formatClientClause(clients.skew, "clock shift", "applied, heals included")),
});
