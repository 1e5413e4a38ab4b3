# yaml-language-server: $schema=../../scenario.schema.json
description: 40,000 sessions start over five minutes, and make two million deliveries.
registry: { type: zookeeper, servers: 3, heap: 1GB }
services: 128
client: { sessionTimeout: 30s, watch: recursive }
providers:
  app: { count: 32000, autostart: false }
consumers:
  web: { count: 8000, autostart: false }
timeline:
  - { at: 0s, do: start, who: web, over: 40s }
  - { at: 41s, do: start, who: app, over: 260s }
gates:
  - sessions.lost == 0
