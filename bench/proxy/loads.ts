import { LOOPBACK } from "../../src/network/socket.ts";
import { computeMedian } from "../metrics.ts";

const BULK_BYTES = 1024 ** 3;
const ROUND_TRIPS = 10_000;
const MESSAGE = new Uint8Array(64).fill(1);

export async function openConnection(port: number): Promise<Deno.TcpConn> {
  const connection = await Deno.connect({ hostname: LOOPBACK, port });
  connection.setNoDelay(true);
  return connection;
}

export async function sendRoundTrip(connection: Deno.TcpConn): Promise<void> {
  await connection.write(MESSAGE);
  if (await connection.read(MESSAGE) !== MESSAGE.length) throw new Error("The echo was truncated.");
}

export async function measureThroughput(port: number): Promise<number> {
  using connection = await openConnection(port);
  const chunk = new Uint8Array(1024 * 1024);
  const start = performance.now();
  let sent = 0;
  while (sent < BULK_BYTES) sent += await connection.write(chunk);
  await connection.closeWrite();
  if (await connection.read(chunk) !== 1) {
    throw new Error("The echo server did not confirm the stream.");
  }
  return sent / (performance.now() - start) * 1000;
}

export async function measureRoundTripMs(port: number): Promise<number> {
  using connection = await openConnection(port);
  const times = [];
  for (let i = 0; i < ROUND_TRIPS; i++) {
    const start = performance.now();
    await sendRoundTrip(connection);
    times.push(performance.now() - start);
  }
  return computeMedian(times);
}
