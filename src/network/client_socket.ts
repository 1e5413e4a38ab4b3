/** Reads are handled one at a time, so all sockets of a process share this. */
export const READ_BUFFER = new Uint8Array(256 * 1024);

/** No method is called before the socket's constructor has returned. */
export interface SocketListener {
  /** The TCP connection is established, and the TLS handshake has started. */
  onSocketTlsHandshake(): void;
  onSocketOpen(): void;
  /** `bytes` is overwritten once this returns. */
  onSocketData(bytes: Uint8Array): void;
  /** Called exactly once, also after `close` and `reset`, but never during them. */
  onSocketClose(error?: Error): void;
}

/** The operating system's end of a simulated client's connection. */
export interface ClientSocket {
  /** True once the file descriptor is closed, which precedes `onSocketClose`. */
  readonly isDestroyed: boolean;
  /** Call only after `onSocketOpen`. The caller must not modify `bytes` afterwards. */
  write(bytes: Uint8Array): void;
  setPaused(paused: boolean): void;
  /** Closes the socket once all earlier writes have been sent. */
  close(): void;
  /** Closes the socket with a TCP reset. */
  reset(): void;
}
