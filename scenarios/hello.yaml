# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Two instances of a tutorial-style registry client discover each other; one stops, and is removed
  from the view. Each provides and consumes on one session.
registry: { type: zookeeper, servers: 1 }
services: [hello]
client: { preset: naive, sessionTimeout: 2s, maxBackoff: 200ms }
providers:
  first: { count: 1, subscriptions: 1 }
  second: { count: 1, subscriptions: 1, autostart: false }
timeline:
  - { at: 0s, do: start, who: second }
  - { at: 2s, do: stop, who: second }
gates:
  - { check: discovery.count == 1, consumers: first }
  - { check: bootstrap.max < 1500ms, consumers: second }
  - { check: removal.max < 1s, consumers: first }
