# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  Every provider is replaced once, watched by 50 consumers. Then the fleet idles for a horizon.
registry: { type: zookeeper, servers: 1 }
services: 2
providers:
  app: { count: 200 }
consumers:
  web: { count: 100 }
timeline:
  - { at: 0s, do: restart, who: app, over: 15s, downtime: 0s, address: new }
