# yaml-language-server: $schema=../../scenario.schema.json
description: Twenty clients on three servers, idle for one horizon.
registry: { type: zookeeper, servers: 3 }
services: [api]
providers:
  app: { count: 10 }
consumers:
  web: { count: 10 }
# Short timers shorten only the horizon, which is not counted.
client: { sessionTimeout: 2s, maxBackoff: 200ms }
