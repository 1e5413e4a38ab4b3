# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A single Eureka server restarts, and serves an empty registry until heartbeats refill it, so
  consumers overwrite their correct views. Spring's default count of 1 disables the guard that would
  reject those reads:
  https://github.com/spring-cloud/spring-cloud-netflix/issues/380
registry:
  type: eureka
  servers: 1
  config:
    eureka.server.wait-time-in-ms-when-sync-empty: 12000
    eureka.server.registry-sync-retries: 0
client: { heartbeat: 3s, lease: 8s, fullFetchEvery: 1s }
providers:
  app: { count: 20 }
consumers:
  web: { count: 2 }
timeline:
  - { at: 0s, do: restart, who: servers }
settle: 60s
gates:
  - dropout.count == 0
variants:
  broken:
    set: { registry.config.eureka.instance.registry.default-open-for-traffic-count: 1 }
    expect: { fail: [dropout.count == 0] }
  fixed:
    set: { registry.config.eureka.instance.registry.default-open-for-traffic-count: 0 }
