# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A consumer that resubscribes applies an empty list after the newer one that its watch delivered.
  Provider and consumer both lose their sessions. The consumer reads the providers first, and then
  two more parent nodes; a slow link extends that window, and the provider registers again within
  it.
  https://github.com/apache/dubbo/issues/7125
registry: { type: zookeeper, servers: 1, config: { tickTime: 400 } }
client:
  preset: dubbo
  sessionTimeout: 7s
  backoff: 20ms
  maxBackoff: 20ms
  recoveryDelay: 0s
  spacing: 0s
providers:
  app: { count: 1, client: { sessionTimeout: 2s } }
consumers:
  # It starts after the provider, or the same race could fail the warm-up.
  web: { count: 1, autostart: false }
timeline:
  - { at: 0s, do: start, who: web }
  - { at: 2s, do: partition, who: app, for: 14800ms }
  - { at: 2s, do: delay, who: web, by: 800ms, for: 18s }
  # Ten one-way trips later, at 16 s, the server lists the providers. The race is open for two more.
  - { at: 8s, do: expire, who: web }
settle: 11s
gates:
  # The provider drops out once, while it is partitioned. The older list causes a second dropout.
  - { check: dropout.count == 1, to: 16800ms }
  - { check: dropout.never == 0, to: 16800ms }
  - { check: dropout.count == 0, from: 16800ms }
variants:
  broken: { set: { client.whileSubscribing: apply }, expect: { fail: [dropout.count == 0] } }
  fixed: { set: { client.whileSubscribing: hold } }
