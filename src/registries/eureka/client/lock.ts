import type { Lock } from "../../../client/client_driver.ts";
import type { Timer } from "../../../client/timers.ts";
import { createAppRequest, encodeAppName, NOT_FOUND } from "../wire/api.ts";
import { Registration, type RegistrationContext } from "./registration.ts";

export function getLockAppName(name: string): string {
  return `COORDINATOR-${encodeAppName(name)}`;
}

/**
 * A published lock recipe: a client that finds the lock's application empty registers in it, and
 * holds the lock. It is unsafe, because it assumes that the server rejects a second registration.
 */
export class RegistrationLock implements Lock {
  #registration?: Registration;
  #retryTimer?: Timer;
  #isRequested = false;

  constructor(readonly context: RegistrationContext) {}

  acquire(onAcquired: (token: number) => void): void {
    const { httpClient, requests } = this.context;
    this.#isRequested = true;
    httpClient.call(createAppRequest(requests.app), (reply) => {
      if (!this.#isRequested) return;
      if (reply?.status !== NOT_FOUND) return this.#scheduleRetry(() => this.acquire(onAcquired));
      const state = { revision: 0, weight: 0, metadata: {} };
      const onStored = () => onAcquired(registration.dirtyTimestamp);
      const registration: Registration = new Registration(this.context, state, onStored);
      this.#registration = registration;
    });
  }

  release(onReleased: () => void): void {
    this.tryRelease((acknowledged) => {
      if (acknowledged) onReleased();
      else this.#scheduleRetry(() => this.release(onReleased));
    });
  }

  /** Attempts the release once, without the retries of `release`. */
  tryRelease(done: (acknowledged: boolean) => void): void {
    this.#isRequested = false;
    this.#retryTimer?.cancel();
    if (!this.#registration) return done(true);
    this.#registration.cancel((acknowledged) => {
      if (acknowledged) this.#registration = undefined;
      done(acknowledged);
    });
  }

  #scheduleRetry(run: () => void): void {
    this.#retryTimer = this.context.host.schedule(this.context.settings.lockPoll, run);
  }
}
