# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  How long a crashed instance stays listed with every timer as Spring Cloud ships it. The crashes
  are spread over one period of the eviction timer, and are too few to trigger self-preservation.
registry: { type: eureka, servers: 1 }
services: 5
client: { preset: spring-cloud }
providers:
  app: { count: 400 }
consumers:
  web: { count: 50 }
timeline:
  # Every lease has been renewed by then, as in a fleet that has run for a while.
  - { at: 30s, do: crash, who: app, count: 30, over: 60s }
gates:
  - removal.count == 300
  - removal.max < 301s
  - sessions.lost == 0
