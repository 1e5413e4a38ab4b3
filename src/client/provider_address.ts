/** Each of the last three octets ranges from 1 to `BASE`. */
const BASE = 250;
const PORT = 20880;

/** Inside 127.0.0.0/8, so that a real client that connects to it reaches no other machine. */
export function getProviderAddress(id: number): string {
  const getOctet = (exponent: number) => Math.floor(id / BASE ** exponent) % BASE + 1;
  return `127.${getOctet(2)}.${getOctet(1)}.${getOctet(0)}:${PORT}`;
}

export function parseProviderId(address: string): number | undefined {
  const [, high, middle, low] = address.split(/[.:]/).map((part) => Number(part) - 1);
  const id = (high * BASE + middle) * BASE + low;
  return id > 0 && getProviderAddress(id) === address ? id : undefined;
}
