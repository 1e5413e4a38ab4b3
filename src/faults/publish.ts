import { isAlive } from "../schedule/planner.ts";
import { addProblem, serviceName } from "../validation/names.ts";
import { createProof, defineFault, formatClientClause } from "./fault.ts";
import { createStepSchema, payload, scalar, who } from "./fields.ts";

export const publish = defineFault({
  schema: createStepSchema("publish", {
    key: serviceName.default("config"),
    value: scalar.default(""),
    payload: payload.describe("Pads the value to this size."),
    who: who.optional().describe("The groups that watch the key. Default: all with subscriptions."),
  }).superRefine((step, context) => {
    for (const key of ["count", "share"].filter((key) => key in step)) {
      addProblem(context, key, "does not apply: whole groups watch a key. Remove it.");
    }
  }),
  requiredCapability: "publish",
  getBounds: () => ({ minTaskCount: 0, maxDurationMs: 0 }),

  plan({ key, value, payload: bytes, who }, execution) {
    const { planner } = execution;
    const { groups } = planner.scenario;
    if (who) execution.selectTargets({ who }, { clients: () => true, stateLabel: "in the fleet" });
    if (!groups.some(({ count, configKeys }) => count > 0 && configKeys.includes(key))) {
      execution.reject("who", "is missing, and no group has subscriptions. Name a group.");
    }
    if (groups.some(({ contention, configKeys }) => contention && configKeys.includes(key))) {
      execution.reject("who", "names contenders, which cannot watch a key. Name other groups.");
    }
    const revision = (planner.publishedRevisions.get(key) ?? 0) + 1;
    planner.publishedRevisions.set(key, revision);
    const publication = { key, revision, value, bytes };
    // The publisher is the last member. No step can name it, so it always runs.
    const [publisher] = planner.members.slice(-1).filter(isAlive);
    planner.emitClientAction(publisher.incarnation, { op: "publish", publication });
  },

  prove: ({ clients }) =>
    createProof(
      formatClientClause(clients.publish, "value", "sent", "the registry acknowledged {value}"),
    ),
});
