import assert from "node:assert/strict";
import * as fc from "fast-check";
import { sum } from "../../common/collections.ts";
import { explainHistory } from "../history_testing.ts";
import { computeSamples } from "../oracle_testing.ts";
import { randomHistory } from "../random_history_testing.ts";

const assertForRandomHistories = (test, numRuns) =>
  fc.assert(fc.property(randomHistory, test), { seed: 3, numRuns });
const computeDifferences = (history) =>
  computeSamples(history).filter((s) => s.measure === "staleness");
const countDistinct = (samples, getId) => new Set(samples.map(getId)).size;

/** The live providers and the views after all records before `moment`, in timeline time. */
function getStateBefore(history, moment) {
  const zero = history.find(({ type }) => type === "begin").t;
  const [up, views] = [new Map(), new Map()];
  for (const record of history.filter(({ t }) => t - zero < moment)) {
    const { type, id, sub, service } = record;
    if (type === "up") up.set(id, service);
    if (type === "down") up.delete(id);
    if (type === "subscribe") views.set(sub, { service, listed: new Set(record.view) });
    if (type === "unsubscribe") views.delete(sub);
    for (const id of record.remove ?? []) views.get(sub).listed.delete(id);
    for (const id of record.add ?? []) views.get(sub).listed.add(id);
  }
  return { up, byService: Map.groupBy(views.values(), ({ service }) => service) };
}

function getMaxAge(differences, from, to) {
  const ages = differences.filter(({ opened, closed }) => opened < to && closed >= from)
    .map(({ opened, closed }) => Math.min(closed, to) - opened);
  return Math.max(0, ...ages);
}

Deno.test("series and heat map agree with a brute-force checker on random histories", async () => {
  const widths = new Set();
  await assertForRandomHistories((history) => {
    const { series, heat, report } = explainHistory(history);
    const differences = computeDifferences(history);
    const end = history.at(-1).t - history.find(({ type }) => type === "begin").t;
    widths.add(series.bucketMs);
    assert.ok(series.at.length <= 240 && series.at.at(-1) + series.bucketMs > end);
    for (const [index, from] of series.at.entries()) {
      const to = from + series.bucketMs;
      assert.equal(series.oldestMs[index], getMaxAge(differences, from, to));
      for (const { label, oldestMs } of heat.rows) {
        const own = differences.filter(({ sub }) => label === `consumer ${sub.consumer}`);
        assert.equal(oldestMs[index], getMaxAge(own, from, to));
      }
      for (const [kind, column] of Object.entries(series.wrong)) {
        const own = differences.filter((difference) => difference.kind === kind);
        const moments = [
          from,
          ...own.map(({ opened }) => opened).filter((t) => t > from && t < to),
        ];
        const listOpenAt = (t) =>
          own.filter((d) => d.opened <= t && (d.closed > t || d.ending === "never"));
        assert.equal(column[index], Math.max(...moments.map((t) => listOpenAt(t).length)));
      }
      const { up, byService } = getStateBefore(history, to);
      const watched = [...up.values()].filter((service) => byService.has(service));
      const averages = byService.values()
        .map((views) => sum(views.map(({ listed }) => listed.size)) / views.length);
      assert.equal(series.providersUp[index], watched.length);
      assert.ok(Math.abs(series.providersListed[index] - sum(averages)) < 0.006);
    }
    assert.equal(sum(series.calls), report.measures.calls.count);
    assert.equal(sum(series.failedCalls), report.measures.calls.failed);
  }, 60);
  assert.ok(widths.size >= 3, "the buckets seldom widened");
});

Deno.test("observations count the same clients as a brute-force checker", async () => {
  const seen = new Set();
  await assertForRandomHistories((history) => {
    const { report: { findings }, worst } = explainHistory(history);
    const samples = computeSamples(history);
    const views = [...getStateBefore(history, Infinity).byService.values()].flat();
    const selectOpen = (kind) =>
      computeDifferences(history).filter((d) => d.kind === kind && d.ending === "never");
    const inSomeView = ({ provider }) => views.some(({ listed }) => listed.has(provider.id));
    const observations = findings.flatMap(({ observations }) => observations)
      .filter((observation) => "providers" in observation);
    const expected = {
      "ghost-at-end": selectOpen("ghost"),
      "outdated-at-end": selectOpen("outdated"),
      "missing-at-end": selectOpen("missing").filter(inSomeView),
      "dropout": samples.filter(({ measure }) => measure === "dropout"),
      "resurrection": samples.filter(({ measure }) => measure === "resurrection"),
    };
    for (const [code, own] of Object.entries(expected)) {
      const actual = observations.find((observation) => observation.code === code);
      assert.equal(actual !== undefined, own.length > 0, code);
      if (!actual) continue;
      seen.add(code);
      assert.equal(actual.providers.count, countDistinct(own, (d) => d.provider.id));
      assert.equal(actual.consumers.count, countDistinct(own, (d) => d.sub.consumer));
      assert.equal(actual.at, Math.min(...own.map(({ opened }) => opened)));
    }
    const absent = observations.filter(({ code }) => code.startsWith("provider-"));
    assert.equal(
      sum(absent.map(({ providers }) => providers.count)),
      countDistinct(selectOpen("missing").filter((d) => !inSomeView(d)), (d) => d.provider.id),
    );
    for (const { kind, provider, consumer, from, lengthMs } of worst) {
      assert.ok(
        samples.some((d) =>
          d.kind === kind && d.provider?.id === provider.id && d.sub.consumer === consumer.id &&
          d.opened === from && d.closed === from + lengthMs
        ),
      );
    }
  }, 200);
  assert.equal(seen.size, 5);
});
