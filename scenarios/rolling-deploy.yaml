# yaml-language-server: $schema=../scenario.schema.json
description: >-
  A fleet is replaced a quarter at a time, on new addresses. It shows that deregistering and then
  draining fails no call, and that killing the old instances fails calls for a session timeout after
  each batch, even with a retry.
registry: { type: zookeeper, servers: 3 }
services: 5
client: { sessionTimeout: 4s }
providers:
  app: { count: 100 }
consumers:
  web: { count: 50, subscriptions: 2 }
timeline:
  - name: deploy
    at: 1s
    do: restart
    who: app
    order: start-first
    batch: 25%
    every: 3s
    drain: 2s
gates:
  - calls.failed == 0
  # A new instance must be listed before the drain of an old one ends.
  - discovery.p99 < 2s
variants:
  drained: {}
  killed:
    set: { timeline.deploy.how: crash }
    expect: { fail: [calls.failed == 0] }
