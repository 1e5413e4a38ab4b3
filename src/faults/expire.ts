import type { RegistryDriver } from "../driver/registry_driver.ts";
import { isAlive } from "../schedule/planner.ts";
import { type Selector, selectsSubset } from "../schedule/step_execution.ts";
import { defineFault, formatClientClause, getSpreadBounds, proveAdminRequest } from "./fault.ts";
import { createStepSchema, over, who } from "./fields.ts";
import { REGISTRANT_KINDS } from "./lifecycle.ts";

export const expire = defineFault({
  schema: createStepSchema("expire", { who, over }),
  requiredCapability: "expire",
  getBounds: (step, _, driver) => ({ ...getSpreadBounds(step), kinds: getKinds(step, driver) }),

  plan(step, execution) {
    const { planner } = execution;
    const { driver, groups } = planner.scenario;
    const eligibility = { clients: isAlive, kinds: getKinds(step, driver), stateLabel: "running" };
    const { members } = execution.selectTargets(step, eligibility);
    const consumer = members.find(({ group }) => groups[group].kind === "consumers");
    if (consumer && driver.clients.sessionOwners === "registrants") {
      const message = `names ${groups[consumer.group].name}, but a consumer on ${driver.type} ` +
        "has no session to expire. Name providers or contenders.";
      execution.reject("who", message);
    }
    planner.enqueueForEligible(members, step.over, isAlive, ({ incarnation }) => {
      planner.emitClientAction(incarnation, { op: "expire" });
    });
  },

  prove(evidence) {
    const verb = "expired by an admin client";
    const counters = evidence.clients.expire;
    const clause = formatClientClause(counters, "session", verb, "{client} detected it");
    return proveAdminRequest(clause, evidence);
  },
});

/** A subset excludes consumers without a session, so validity does not depend on the seed. */
function getKinds(step: Selector, { clients }: RegistryDriver) {
  if (clients.sessionOwners === "registrants" && selectsSubset(step)) return REGISTRANT_KINDS;
}
