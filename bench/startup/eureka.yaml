# yaml-language-server: $schema=../../scenario.schema.json
description: Twenty clients on three servers, idle for one horizon.
registry: { type: eureka, servers: 3 }
services: [api]
providers:
  app: { count: 10 }
consumers:
  web: { count: 10 }
