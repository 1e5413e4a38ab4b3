# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A third party deletes a provider's node while its session is healthy, and the provider never
  detects it.
  https://github.com/apache/dubbo/issues/2972
registry: { type: zookeeper, servers: 1, config: { tickTime: 200 } }
client: { preset: dubbo, sessionTimeout: 2s, maxBackoff: 100ms, recoveryDelay: 0s, spacing: 0s }
providers:
  app: { count: 3 }
consumers:
  web: { count: 2 }
timeline:
  - { at: 0s, do: evict, who: app, count: 1 }
settle: 4500ms
gates:
  - sessions.lost == 0
  - dropout.max < 1s
variants:
  broken: { set: { client.onNodeLoss: ignore }, expect: { fail: [dropout.max < 1s] } }
  fixed: { set: { client.onNodeLoss: restore } }
