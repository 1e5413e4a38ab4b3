import { hashIntegers } from "../common/random.ts";
import type { ServerStatus } from "../driver/registry_driver.ts";
import { findServerIndexes } from "../driver/server_descriptors.ts";
import type { ServerSelection, ServerState } from "../model/actions.ts";
import type { Scenario } from "../scenario/scenario.ts";

/** Resolves `selection` to server indexes, or returns a problem if too few servers are eligible. */
export function selectServers(
  selection: ServerSelection,
  { driver, serverDescriptors }: Pick<Scenario, "driver" | "serverDescriptors">,
  states: ServerState[],
  statuses: ServerStatus[],
): { value: number[] } | { problem: string } {
  const { roles } = driver.servers;
  const { isExact, size, seed } = selection;
  // Unlike a shuffle, this keeps the order of the other servers when one is not eligible.
  const sortByHash = (indexes: number[]) =>
    indexes.toSorted((a, b) => hashIntegers(seed, a) - hashIntegers(seed, b));
  const expectedStates = selection.states.join(" or ");
  const selected = new Set<number>();
  const getRole = (name: string) => Object.hasOwn(roles, name) ? roles[name] : undefined;
  // Roles that select one server go last, so that each selects one that no other name does.
  const names = selection.names.toSorted((a, b) =>
    Number(!!getRole(a)?.selectsOne) - Number(!!getRole(b)?.selectsOne)
  );
  for (const name of names) {
    const role = getRole(name);
    const named = role
      ? sortByHash(role.findHolders(statuses))
      : findServerIndexes(serverDescriptors, name);
    const eligible = named.filter((index) => selection.states.includes(states[index]));
    if (eligible.length === 0 && !isExact) {
      if (role && named.length === 0) return { problem: `no server was ${name} at that moment` };
      const isTier = serverDescriptors.some(({ tier }) => tier === name);
      const subject = isTier ? `none of the ${name} was` : `${name} was not`;
      return { problem: `${subject} ${expectedStates}` };
    }
    const unselected = eligible.filter((index) => !selected.has(index));
    const maxCount = role?.selectsOne && !isExact ? 1 : Infinity;
    for (const index of unselected.slice(0, maxCount)) selected.add(index);
  }
  if (!isExact) return { value: [...selected] };
  if (selected.size >= size) return { value: sortByHash([...selected]).slice(0, size) };
  return { problem: `only ${selected.size} of ${size} servers were ${expectedStates}` };
}
