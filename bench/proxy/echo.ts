// An echo server. It discards a stream that starts with a zero byte, and sends one byte at its end.
import { LOOPBACK } from "../../src/network/socket.ts";

async function serve(connection: Deno.TcpConn): Promise<void> {
  using _ = connection;
  connection.setNoDelay(true);
  let buffer = new Uint8Array(64);
  let length = await connection.read(buffer);
  const shouldDiscard = length !== null && buffer[0] === 0;
  if (shouldDiscard) buffer = new Uint8Array(1024 * 1024);
  for (; length !== null; length = await connection.read(buffer)) {
    if (!shouldDiscard) await connection.write(buffer.subarray(0, length));
  }
  if (shouldDiscard) await connection.write(Uint8Array.of(1));
}

const listener = Deno.listen({ hostname: LOOPBACK, port: Number(Deno.args[0]), tcpBacklog: 4096 });
for (;;) {
  // HAProxy may reset a connection before it has been accepted.
  const connection = await listener.accept().catch((error) => {
    if (!(error instanceof Deno.errors.NotConnected)) throw error;
  });
  if (connection) serve(connection).catch(() => {});
}
