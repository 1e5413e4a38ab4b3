import { isRunning, type PlannedMember, type Planner } from "../schedule/planner.ts";
import { createProof, defineFault, formatClientClause, getSpreadBounds } from "./fault.ts";
import { createStepSchema, healDelay, metadata, over, weight, who } from "./fields.ts";
import { RUNNING_PROVIDERS } from "./lifecycle.ts";

export const update = defineFault({
  schema: createStepSchema("update", {
    who,
    over,
    for: healDelay,
    weight: weight.optional(),
    metadata: metadata.optional().describe("Merged into the provider's metadata."),
  }),
  getBounds: (step) => ({ ...getSpreadBounds(step), kinds: RUNNING_PROVIDERS.kinds }),

  plan(step, execution) {
    const { planner } = execution;
    const { members } = execution.selectTargets(step, RUNNING_PROVIDERS);
    planner.enqueueSpread(members, step.over, (member) => {
      const { weight, metadata } = step;
      const patch = { weight, metadata, temporary: step.for !== undefined };
      planner.budget.spend(execution.index, "visits", member.patches.length);
      applyPatches(planner, member, [...member.patches, patch]);
      planner.enqueueHeal(step.for, () => {
        applyPatches(planner, member, member.patches.filter((other) => other !== patch));
      });
    });
  },

  prove: ({ clients }) =>
    createProof(
      formatClientClause(clients.update, "update", "sent", "the registry acknowledged {update}"),
    ),
});

function applyPatches(planner: Planner, member: PlannedMember, patches: PlannedMember["patches"]) {
  let { weight, metadata } = planner.scenario.groups[member.group];
  for (const patch of patches) {
    weight = patch.weight ?? weight;
    metadata = { ...metadata, ...patch.metadata };
  }
  const providerState = { revision: member.providerState.revision + 1, weight, metadata };
  member.providerState = providerState;
  // Permanent patches are merged, so that the list does not grow with `repeat`.
  member.patches = patches.some(({ temporary }) => temporary)
    ? patches
    : [{ weight, metadata, temporary: false }];
  // A member that is down or paused registers the new state when it starts or resumes.
  if (!isRunning(member)) return;
  planner.emitClientAction(member.incarnation, { op: "update", providerState });
}
