import { sum, toArray } from "../common/collections.ts";
import { formatCountWithNoun, formatMs, formatStepLabel } from "../common/format.ts";
import { hashIntegers } from "../common/random.ts";
import { findServerIndexes } from "../driver/server_descriptors.ts";
import type { ServerSelection, ServerState } from "../model/actions.ts";
import { type Group, GROUP_KINDS, matchesSelector } from "../model/group.ts";
import { ValidationError } from "../validation/problem.ts";
import type { PlannedMember, Planner, PlannerInput } from "./planner.ts";
import { hashText, selectLowestHashes } from "./step_seeds.ts";

export interface Selector {
  who?: string | string[];
  count?: number;
  share?: number;
}

/** Whether `selector` takes a seeded subset of the eligible targets, rather than all of them. */
export function selectsSubset({ count, share }: Selector): boolean {
  return (count ?? share) !== undefined;
}

/** The clients and servers that a step can apply to. */
export interface Eligibility {
  clients(member: PlannedMember): boolean;
  /** Absent if the step applies to every kind of group. */
  kinds?: Group["kind"][];
  /** Completes the error message "has no member that is ...". */
  stateLabel: string;
  /** Absent if the step does not apply to servers. */
  servers?: ServerState[];
}

export interface Targets {
  /** In a seeded order, so that `over` favours no group or service. */
  members: PlannedMember[];
  /** The indexes of the groups that `who` names. */
  groups: number[];
  servers?: ServerSelection;
}

/** One execution of the step at `index`. A step with `repeat` has several, each with its `seed`. */
export class StepExecution {
  constructor(readonly planner: Planner, readonly index: number, readonly seed: number) {}

  /** Throws a `ValidationError` located at the step's `key`. */
  reject(key: string, message: string): never {
    throw new ValidationError([{ path: ["timeline", this.index, key], message }]);
  }

  /** Adds a note, not an error, because a variant may disable `key` by changing another key. */
  noteUnusedKey(key: string, condition: string): void {
    const step = formatStepLabel(this.planner.scenario.timeline[this.index], this.index);
    this.planner.notes.add(`In ${step}, ${key} has no effect ${condition}.`);
  }

  /** Resolves `selector`, or rejects the step at `key` if too few targets are eligible. */
  selectTargets(selector: Selector, eligibility: Eligibility, key = "who"): Targets {
    const { scenario } = this.planner;
    const names = [...new Set(toArray(selector.who))];
    const groups = [...new Set(names.flatMap((name) => findGroupIndexes(name, scenario) ?? []))];
    const serverNames = names.filter((name) => findGroupIndexes(name, scenario) === undefined);
    const [hasServers, hasClients] = [serverNames.length > 0, serverNames.length < names.length];
    const { servers: states = [] } = eligibility;
    if (hasServers && states.length === 0) {
      const message = `names ${serverNames[0]}, but this step applies only to clients.`;
      this.reject(key, `${message} Name a group.`);
    }
    if (hasServers && hasClients && selectsSubset(selector)) {
      this.reject(key, 'mixes clients and servers with "count" or "share". Use two steps.');
    }
    const members = hasClients ? this.#selectMembers(selector, groups, eligibility, key) : [];
    if (!hasServers) return { members, groups };
    const servers = this.#selectServers(selector, serverNames, states, key);
    return { members, groups, servers };
  }

  #selectMembers(selector: Selector, groups: number[], eligibility: Eligibility, key: string) {
    const { scenario, membersByGroup, budget, now } = this.planner;
    const { kinds = GROUP_KINDS } = eligibility;
    const applicableGroups = groups.filter((index) =>
      kinds.some((kind) => kind === scenario.groups[index].kind)
    );
    if (applicableGroups.length === 0 && groups.length > 0) {
      const kindsText = kinds.join(" or ");
      this.reject(key, `names no ${kindsText}, and this step applies only to those. Name some.`);
    }
    const eligible: PlannedMember[] = [];
    const hashes = new Uint32Array(sum(applicableGroups.map((i) => scenario.groups[i].count)));
    for (const group of applicableGroups) {
      const members = membersByGroup.get(group) ?? [];
      budget.spend(this.index, "visits", members.length);
      // A member is hashed by its group's name and its index in it: slots shift with other groups.
      const groupSeed = hashText(this.seed, scenario.groups[group].name);
      for (let index = 0; index < members.length; index++) {
        if (!eligibility.clients(members[index])) continue;
        hashes[eligible.length] = hashIntegers(groupSeed, index);
        eligible.push(members[index]);
      }
    }
    const stateText = `${eligibility.stateLabel} at ${formatMs(now)}`;
    if (eligible.length === 0) {
      const hint = 'Check "autostart" and the earlier steps.';
      this.reject(key, `has no member that is ${stateText}. ${hint}`);
    }
    const targetCount = getSubsetSize(selector, eligible.length) ?? eligible.length;
    if (targetCount > eligible.length) {
      const eligibleText = formatCountWithNoun(eligible.length, "member is", "members are");
      this.reject("count", `is ${targetCount}, but only ${eligibleText} ${stateText}. Lower it.`);
    }
    return selectLowestHashes(eligible, hashes, targetCount);
  }

  #selectServers(selector: Selector, names: string[], states: ServerState[], key: string) {
    const { registry, driver, serverDescriptors } = this.planner.scenario;
    const isSubset = selectsSubset(selector);
    const getRole = (name: string) =>
      Object.hasOwn(driver.servers.roles, name) && driver.servers.roles[name];
    const getMaxCount = (name: string) => {
      const role = getRole(name);
      if (!role) return findServerIndexes(serverDescriptors, name).length;
      const holderCount = role.getMaxCount(registry.servers);
      if (holderCount === 0) {
        const message = `names ${name}, but a cluster of ${registry.servers} has none.`;
        this.reject(key, `${message} Raise registry.servers.`);
      }
      return role.selectsOne && !isSubset ? 1 : holderCount;
    };
    // Only servers of the first tier hold roles.
    const serverIndexes = names.flatMap((name) =>
      findServerIndexes(serverDescriptors, getRole(name) ? "servers" : name)
    );
    const poolSize = Math.min(new Set(serverIndexes).size, sum(names.map(getMaxCount)));
    const size = getSubsetSize(selector, poolSize) ?? poolSize;
    if (size > poolSize) {
      const poolText = formatCountWithNoun(poolSize, "server");
      this.reject("count", `is ${size}, but "who" matches at most ${poolText}. Lower it.`);
    }
    const selectionId = this.planner.allocateId();
    const seed = hashText(this.seed, names.toSorted().join());
    return { selectionId, seed, names, states, size, isExact: isSubset };
  }
}

function getSubsetSize({ count, share }: Selector, poolSize: number): number | undefined {
  return share === undefined ? count : Math.max(1, Math.round(share * poolSize + 1e-9));
}

/** The indexes of the groups that `name` matches, or `undefined` if it names servers. */
function findGroupIndexes(name: string, { groups }: PlannerInput): number[] | undefined {
  const matches = groups.flatMap((group, index) => matchesSelector(group, name) ? index : []);
  return matches.length > 0 || GROUP_KINDS.some((kind) => kind === name) ? matches : undefined;
}
