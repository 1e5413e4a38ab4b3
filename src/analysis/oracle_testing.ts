// A brute-force implementation of the documented measures: it replays the whole history for each
// pair of subscription and provider. It deliberately shares no code with the analysis.

const OPENED_BY = {
  "missing by truth": "discovery",
  "ghost by truth": "removal",
  "missing by view": "dropout",
};

/** Every sample: { measure, kind, sub, provider, opened, closed, ending }, in timeline time. */
export function computeSamples(history) {
  const begin = history.findIndex((record) => record.type === "begin");
  const providers = new Map(history.filter((r) => r.type === "up").map((up) => [up.id, up]));
  const all = [];
  for (const [index, sub] of history.entries()) {
    if (sub.type !== "subscribe") continue;
    const own = [...providers.values()]
      .filter((provider) => provider.service === sub.service)
      .flatMap((provider) => replayPair(history, sub, provider));
    const first = own.filter((sample) => sample.measure === "staleness" && sample.index === index);
    const lastIndex = Math.max(...first.map((sample) => sample.closeIndex));
    const last = first.findLast((sample) => sample.closeIndex === lastIndex);
    all.push(...own, {
      measure: "bootstrap",
      sub,
      index,
      opened: sub.t,
      closed: Math.max(sub.t, ...first.map((sample) => sample.closed)),
      ending: last?.ending ?? "done",
      trivial: !last && !sub.view?.length,
    });
  }
  const zero = history[begin].t;
  return all.filter((sample) => sample.index > begin)
    .map((sample) => ({ ...sample, opened: sample.opened - zero, closed: sample.closed - zero }));
}

function replayPair(history, sub, provider) {
  const { id } = provider;
  const samples = [];
  let [watching, up, cut, listed, removedSinceUp] = [false, false, false, false, false];
  let [revision, listedRevision] = [0, 0];
  let kind, interval, wait;
  let superseded = [];

  for (const [index, record] of history.entries()) {
    const { t, type } = record;
    const wasAlive = up && !cut;
    if (type === "end") watching = false;
    else if (type === "unreachable" || type === "reachable") {
      if (!record.subs.includes(sub.sub) || !record.ids.includes(id)) continue;
      cut = type === "unreachable";
    } else if (record.id === id) {
      if (type !== "update") up = type === "up";
      if (type !== "down") revision = record.revision ?? 0;
    } else if (record.sub === sub.sub) {
      if (type !== "view") watching = type === "subscribe";
      if (record.remove?.includes(id) && listed) [listed, removedSinceUp] = [false, true];
      if ((record.add ?? record.view)?.includes(id)) [listed, listedRevision] = [true, 0];
      listedRevision = record.revisions?.[id] ?? listedRevision;
    } else continue;

    const alive = up && !cut;
    if (alive && !wasAlive) removedSinceUp = false;
    let next;
    if (watching && alive && !listed) next = "missing";
    if (watching && !alive && listed) next = "ghost";
    if (watching && alive && listed && listedRevision < revision) next = "outdated";

    const open = (measure) => ({ measure, kind: next, sub, provider, index, opened: t });
    const updated = type === "update" && next === "outdated";
    const caughtUp = type === "view" && !(kind === "outdated" && next === "missing");
    const ending = type === "end" ? "never" : caughtUp ? "done" : "cancelled";
    if (wait && next === kind && updated) {
      superseded.push({ ...wait, revision: revision - 1 });
      wait = undefined;
    }
    const isOver = (candidate) => next !== kind || listedRevision >= candidate.revision;
    samples.push(
      ...superseded.filter(isOver).map((candidate) => ({
        ...candidate,
        closed: t,
        ending: "cancelled",
      })),
    );
    superseded = superseded.filter((candidate) => !isOver(candidate));
    if (wait && next !== kind) {
      samples.push({ ...wait, closed: t, ending });
      wait = undefined;
    }
    if (updated) wait = open("update");
    if (next === kind) continue;

    if (interval) samples.push({ ...interval, closed: t, closeIndex: index, ending });
    interval = next && open("staleness");
    kind = next;
    const cause = type === "view" || type === "subscribe" ? type : "truth";
    const measure = next === "ghost" && cause === "view" && removedSinceUp
      ? "resurrection"
      : OPENED_BY[`${next} by ${cause}`];
    if (measure) wait = open(measure);
  }
  return samples;
}

const getDuration = (sample) => sample.closed - sample.opened;
const SHARES = { p50: 500, p90: 900, p99: 990, p999: 999, max: 1000 };

export function getNearestRank(values, statistic) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.ceil(SHARES[statistic] * sorted.length / 1000) - 1];
}

/** A metric of `samples`, such as "removal.p99". `inGate` computes it as an upper bound does. */
export function computeMetric(samples, name, { inGate = false } = {}) {
  const [measure, statistic] = name.split(".");
  const getValue = (sample) => inGate && sample.ending === "never" ? Infinity : getDuration(sample);
  if (statistic === "seconds") {
    return samples.filter((sample) => sample.measure === "staleness" && sample.kind === measure)
      .reduce((sum, sample) => sum + getValue(sample), 0) / 1000;
  }
  const own = samples.filter((sample) => sample.measure === measure);
  const counted = own.filter((sample) => sample.ending !== "cancelled");
  if (statistic === "count") {
    return (inGate || /dropout|resurrection|staleness/.test(measure) ? own : counted).length;
  }
  if (!(statistic in SHARES)) return own.filter((sample) => sample.ending === statistic).length;
  const getRank = (subset, rank = statistic) => getNearestRank(subset.map(getValue), rank);
  if (!inGate) {
    if (own.length === 0) return null;
    return Math.max(getRank(own), measure === "staleness" ? 0 : getRank(counted) ?? 0);
  }
  const [evidence, completed] = [own, counted].map((subset) =>
    subset.filter(({ trivial }) => !trivial)
  );
  if (completed.length === 0) return getRank(evidence, "max") ?? null;
  return Math.max(getRank(evidence), getRank(completed));
}

export function selectSamples(gate, samples) {
  const { from = 0, to = Infinity, consumers, providers, service } = gate;
  return samples.filter((sample) =>
    (sample.measure === "staleness" ? sample.closed : sample.opened) >= from &&
    sample.opened < to &&
    (!consumers || sample.sub.group === consumers) &&
    (!providers || sample.provider?.group === providers) &&
    (!service || sample.sub.service === service)
  );
}

export function computeConvergence(history, samples) {
  const last = history.findLast((record) => record.type !== "view" && record.type !== "end");
  if (last.type === "begin") return null;
  const lastAction = last.t - history.find((record) => record.type === "begin").t;
  const ends = samples.filter((sample) => sample.measure === "staleness")
    .map((sample) => sample.ending === "never" ? Infinity : sample.closed);
  return Math.max(lastAction, ...ends) - lastAction;
}
