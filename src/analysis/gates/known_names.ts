import { range, toArray } from "../../common/collections.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import { type Gate, rulesSchema } from "../../model/rules.ts";
import { findGateNameProblems } from "../../scenario/references.ts";

/** The groups, services and steps in a history, to validate gates that are added after the run. */
export class KnownNames {
  readonly #providers = new Set<string>();
  readonly #consumers = new Set<string>();
  readonly #services = new Set<string>();
  readonly #stepNames: (string | undefined)[];
  #stepCount: number;

  constructor({ steps = [], rules }: RecordOf<"run">) {
    this.#stepNames = steps.map(({ name }) => name);
    this.#stepCount = steps.length;
    // The recorded gates were validated against the scenario, and may name a group that never ran.
    for (const gate of rulesSchema.safeParse(rules).data?.gates ?? []) {
      if (typeof gate === "string") continue;
      for (const name of toArray(gate.providers)) this.#providers.add(name);
      for (const name of toArray(gate.consumers)) this.#consumers.add(name);
      for (const name of toArray(gate.service)) this.#services.add(name);
    }
  }

  addRecord(record: HistoryRecord): void {
    if ("step" in record && record.step !== undefined) {
      this.#stepCount = Math.max(this.#stepCount, record.step + 1);
    }
    if (record.type === "watch" && record.group !== undefined) this.#consumers.add(record.group);
    if (record.type !== "up" && record.type !== "subscribe") return;
    this.#services.add(record.service);
    const groups = record.type === "up" ? this.#providers : this.#consumers;
    if (record.group !== undefined) groups.add(record.group);
  }

  /** Describes the first unknown name in `gate`, as the predicate of a sentence. */
  findProblem(gate: Gate): string | undefined {
    return findGateNameProblems(gate, [], {
      providers: [...this.#providers],
      consumers: [...this.#consumers],
      services: [...this.#services],
      steps: range(this.#stepCount).map((index) => this.#stepNames[index] ?? String(index)),
    }).at(0)?.message;
  }
}
