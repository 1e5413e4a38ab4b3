# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A crashed Eureka provider should be removed after 6 s plus the cache delay, but a renewed lease
  lasts twice its duration. No server setting changes that, so the fix is to halve the lease:
  https://github.com/Netflix/eureka/issues/531
registry: { type: eureka, servers: 1 }
providers:
  app: { count: 10 }
consumers:
  web: { count: 2 }
timeline:
  # By then each provider has renewed. A lease that was never renewed is not doubled.
  - { at: 2s, do: crash, who: app, count: 5 }
gates:
  - removal.max < 10s
variants:
  broken: { set: { client.lease: 6s }, expect: { fail: [removal.max < 10s] } }
  fixed: { set: { client.lease: 3s } }
