/** A fleet whose providers are continuously replaced by providers at new addresses. */
export interface Shape {
  description: string;
  services: number;
  providersPerService: number;
  subscriptionsPerService: number;
  replacementsPerSecond: number;
  /** The share of departing providers that crash, and stay listed until their sessions expire. */
  crashShare: number;
  /** The probability, per replacement, that another provider changes its weight. */
  updateShare: number;
}

export const SHAPES: Record<string, Shape> = {
  deploy: {
    description: "16,000 providers, 4,000 subscriptions, few crashes",
    services: 64,
    providersPerService: 250,
    subscriptionsPerService: 63,
    replacementsPerSecond: 200,
    crashShare: 0.02,
    updateShare: 0,
  },
  churn: {
    description:
      "1,000 providers, 1,000 subscriptions, stale endpoints in most views, changing weights",
    services: 20,
    providersPerService: 50,
    subscriptionsPerService: 50,
    replacementsPerSecond: 50,
    crashShare: 0.25,
    updateShare: 0.2,
  },
  "one service": {
    description: "2,000 providers and 1,000 subscriptions of one service",
    services: 1,
    providersPerService: 2000,
    subscriptionsPerService: 1000,
    replacementsPerSecond: 20,
    crashShare: 0.1,
    updateShare: 0.1,
  },
  "tiny services": {
    description: "2,000 services of 5 providers and 10 subscriptions, and a million changes",
    services: 2000,
    providersPerService: 5,
    subscriptionsPerService: 10,
    replacementsPerSecond: 500,
    crashShare: 0.1,
    updateShare: 0.1,
  },
};

export const STEPS = [
  { do: "churn", at: 0 },
  { do: "update", at: 0 },
  { do: "expire", at: 0 },
  { do: "restart", at: 0 },
];

export const GATES = [
  "discovery.p99 < 3s",
  "removal.max < 8s",
  "resurrection.count == 0",
  "calls.failedShare < 5%",
  { check: "staleness.p99 < 6s", consumers: "web", from: "10s" },
  { check: "dropout.max < 5s", step: 2 },
  { check: "discovery.p99 < 5s", per: "service" },
];
