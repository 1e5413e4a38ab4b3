import { TIMED_MEASURES } from "../../model/check.ts";
import { type CallBatch, type CallTail, computeCallProjection } from "../metrics/calls.ts";
import type { MeasureSlices, StepSlices } from "../metrics/measures.ts";
import { NO_STEPS, type Observer, UNASSIGNED } from "../tracking/model.ts";
import type { Sample } from "../tracking/sample.ts";
import type { Window } from "../window.ts";
import type { GateEvaluator } from "./evaluator.ts";

/** The destinations of the samples of one consumer group that match the same gates. */
class SampleRoute {
  /** In the order of `TIMED_MEASURES`. */
  readonly #waitGates: GateEvaluator[][];
  readonly #stalenessGates: GateEvaluator[];
  readonly #callGates: GateEvaluator[];

  constructor(readonly slices: StepSlices, gates: GateEvaluator[]) {
    const selectGates = (source: string) =>
      gates.filter(({ sampleSource }) => sampleSource === source);
    this.#waitGates = TIMED_MEASURES.map(selectGates);
    this.#stalenessGates = selectGates("staleness");
    this.#callGates = selectGates("calls");
  }

  addSample(sample: Sample): void {
    this.slices.get(sample.steps).addSample(sample);
    if (sample.wait) {
      for (const { filter, slices } of this.#waitGates[sample.waitIndex]) {
        if (filter.covers(sample, "opening")) slices.addWait(sample);
      }
    }
    if (sample.kind) {
      for (const { filter, slices } of this.#stalenessGates) {
        if (filter.covers(sample, "overlap")) slices.addStaleness(sample);
      }
    }
  }

  addCalls(batch: CallBatch): void {
    this.slices.get(NO_STEPS).addCalls(batch, batch.count);
    for (const gate of this.#callGates) {
      const count = gate.filter.countCalls(batch);
      if (count > 0) gate.slices.getObserverSlice(batch.subscription).addCalls(batch, count);
    }
  }

  addCallTail(tail: CallTail, timeline: Window, lastActionAt: number | undefined): void {
    const project = (scope: Window) => computeCallProjection(tail, scope, lastActionAt);
    this.slices.get(NO_STEPS).addProjection(project(timeline));
    for (const gate of this.#callGates) {
      gate.slices.getObserverSlice(tail.subscription).addProjection(project(gate.filter));
    }
  }
}

/** Sends each sample to the run's totals and to the gates whose filter it matches. */
export class SampleRouter {
  /** By `Observer.routeIndex`. */
  readonly #routes: SampleRoute[] = [];
  readonly #routeIndexes = new Map<string, number>();
  #serviceCount = 0;

  constructor(readonly slices: MeasureSlices, readonly gates: GateEvaluator[]) {}

  getRoute(observer: Observer): SampleRoute {
    if (observer.routeIndex === UNASSIGNED) observer.routeIndex = this.#findRouteIndex(observer);
    return this.#routes[observer.routeIndex];
  }

  #findRouteIndex(observer: Observer): number {
    const { group, service } = observer;
    if (service.sliceIndex === UNASSIGNED) service.sliceIndex = this.#serviceCount++;
    const matches = this.gates.map(({ filter }) => Number(filter.hasObserver(observer)));
    return this.#routeIndexes.getOrInsertComputed(JSON.stringify([group, matches]), () => {
      const gates = this.gates.filter((_, index) => matches[index]);
      return this.#routes.push(new SampleRoute(this.slices.getGroupSlices(group), gates)) - 1;
    });
  }
}
