# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  5,000 instances heartbeat and fetch as Spring Cloud's do, three times as often. A steady churn
  keeps the responses changing, and makes each newcomer fetch the whole registry.
registry:
  type: eureka
  servers: 1
  config:
    eureka.server.enable-self-preservation: false
    eureka.server.eviction-interval-timer-in-ms: 5000
    eureka.server.response-cache-update-interval-ms: 5000
    eureka.server.response-cache-auto-expiration-in-seconds: 10
    eureka.server.retention-time-in-m-s-in-delta-queue: 30000
    eureka.server.delta-retention-timer-interval-in-ms: 5000
services: 100
client:
  {
    preset: spring-cloud,
    heartbeat: 10s,
    lease: 15s,
    fetchEvery: 10s,
    timeout: 20s,
    maxBackoff: 0s,
  }
providers:
  app: { count: 5000, subscriptions: 1 }
timeline:
  - { at: 0s, do: churn, who: app, rate: 2/s, for: 30s }
gates:
  - discovery.count > 0
