# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  Applying an empty list removes live providers, and ignoring it keeps dead ones forever. One
  service loses its only registration for a second, and another is shut down. Empty-list protection
  with a time limit handles both.
  https://github.com/apache/dubbo/issues/1508 and
  https://github.com/apache/dubbo/issues/11713
registry: { type: zookeeper, servers: 1, config: { tickTime: 200 } }
services: [orders, legacy]
client: { preset: dubbo, sessionTimeout: 2s, maxBackoff: 200ms, recoveryDelay: 0s, spacing: 0s }
providers:
  alive: { count: 1, services: orders, client: { recoveryDelay: 500ms } }
  retired: { count: 1, services: legacy }
consumers:
  web: { count: 2, subscriptions: 2 }
timeline:
  - { at: 0s, do: expire, who: alive }
  - { at: 0s, do: stop, who: retired }
settle: 9s
gates:
  - { check: dropout.count == 0, providers: alive }
  - { check: removal.max < 3s, providers: retired }
variants:
  broken: { set: { client.emptyProtection: 0s }, expect: { fail: [dropout.count == 0] } }
  broken-forever: { set: { client.emptyProtection: forever }, expect: { fail: [removal.max < 3s] } }
  fixed: { set: { client.emptyProtection: 2s } }
