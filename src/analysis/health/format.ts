import { formatMs } from "../../common/format.ts";
import type { CpuShares, HostMetrics, HostSaturation } from "./host_load.ts";

/** `generator 31%, servers 62%, other processes 5%`. */
function formatCpuShares(shares: CpuShares): string {
  const formatPercent = (share: number) => `${Math.round(share * 100)}%`;
  const { generatorShare, serverShare, otherShare, stealShare } = shares;
  return [
    `generator ${formatPercent(generatorShare)}`,
    `servers ${serverShare === null ? "not measured" : formatPercent(serverShare)}`,
    `other processes ${formatPercent(otherShare)}`,
    ...stealShare >= 0.005 ? [`steal ${formatPercent(stealShare)}`] : [],
  ].join(", ");
}

/** `saturated for 6.2 s (CPU shares: generator 31%, servers 62%, other processes 5%)`. */
export function formatSaturation(saturation: HostSaturation): string {
  return `saturated for ${formatMs(saturation.saturatedSeconds * 1000)} ` +
    `(CPU shares: ${formatCpuShares(saturation)})`;
}

/** One line for a summary. Undefined if the history has no `host` records. */
export function formatHost(host: HostMetrics): string | undefined {
  const { cpuCount, saturatedSeconds, serverRunQueueWaitSeconds, sharesWhileSaturated } = host;
  if (cpuCount === null) return undefined;
  return [
    `${Number(cpuCount.toFixed(2))} ${cpuCount === 1 ? "CPU" : "CPUs"}`,
    saturatedSeconds === null
      ? "saturation unknown"
      : sharesWhileSaturated
      ? formatSaturation({ saturatedSeconds, ...sharesWhileSaturated })
      : "never saturated",
    serverRunQueueWaitSeconds !== null &&
    `servers' run-queue wait ${formatMs(serverRunQueueWaitSeconds * 1000)}`,
  ].filter(Boolean).join(", ");
}
