import type { ClientSpec, RegistryClient } from "../../../client/client_driver.ts";
import { Readiness } from "../../../client/readiness.ts";
import type { ProviderState } from "../../../model/actions.ts";
import type { DatagramFlow } from "../../../network/datagram_flow.ts";
import type { ClientSettings } from "../settings.ts";
import type { SharedClientContext } from "./driver.ts";
import { HealthCheckTarget } from "./health_checker.ts";
import { Registration } from "./registration.ts";
import { Resolver } from "./resolver.ts";
import { Subscription } from "./subscription.ts";

/** A provider, a consumer, or both. */
export class DnsClient implements RegistryClient {
  readonly #resolver: Resolver;
  readonly #subscriptions: Subscription[];
  readonly #registration?: Registration;
  readonly #healthCheckFlow?: DatagramFlow;
  #isConnected = false;
  #isStopped = false;

  constructor(readonly spec: ClientSpec<ClientSettings>, readonly shared: SharedClientContext) {
    const { id, host, settings, service, state, views, observer } = spec;
    const resolver = this.#resolver = new Resolver(host, settings, (ok) => this.#recordAttempt(ok));
    const createContext = (service: string) => (
      { host, settings, resolver, lookup: shared.getLookup(service) }
    );
    const readiness = new Readiness(() => {
      if (views.length === 0) resolver.releaseIdleSocket();
      observer.onReady();
    });
    const { isWarmingUp } = shared;
    this.#subscriptions = views.map((view) =>
      new Subscription(createContext(view.service), view, isWarmingUp, readiness.addCondition())
    );
    if (service === undefined) return;
    const context = createContext(service);
    const registration = new Registration(context, id, state, readiness.addCondition());
    this.#registration = registration;
    if (!settings.healthCheck) return;
    const target = new HealthCheckTarget(id, host, () => registration.entry);
    this.#healthCheckFlow = target.flow;
    shared.getHealthChecker(context.lookup, settings).addTarget(target);
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#registration!.update(state, onStored);
  }

  evict(): Promise<void> {
    return this.shared.evict(this.#registration!.context.lookup, this.spec.id);
  }

  stop(onStopped: (acknowledged: boolean) => void): void {
    const finish = (acknowledged: boolean) => {
      this.#resolver.close();
      onStopped(acknowledged);
    };
    this.#isStopped = true;
    for (const subscription of this.#subscriptions) subscription.stop();
    if (this.#healthCheckFlow) this.spec.host.closeFlow(this.#healthCheckFlow);
    // A consumer sends no request when it stops, so nothing is acknowledged.
    if (this.#registration) this.#registration.deregister(finish);
    else finish(false);
  }

  /** DNS is connectionless, so a client counts as connected while its attempts succeed. */
  #recordAttempt(succeeded: boolean): void {
    const { observer } = this.spec;
    if (this.#isStopped) return;
    if (!succeeded) observer.onConnectFailed();
    if (succeeded === this.#isConnected) return;
    this.#isConnected = succeeded;
    if (succeeded) observer.onConnected();
    else observer.onDisconnected();
  }
}
