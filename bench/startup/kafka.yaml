# yaml-language-server: $schema=../../scenario.schema.json
description: Twenty clients on three servers, idle for one horizon.
registry: { type: kafka, servers: 3 }
services: [api]
providers:
  app: { count: 10 }
consumers:
  web: { count: 10 }
# Short timers shorten only the horizon, which is not counted.
client: { lease: 2s, renewEvery: 500ms, refreshEvery: 2s, maxBackoff: 200ms }
