# yaml-language-server: $schema=../../scenario.schema.json
description: Centres with no clients, for one horizon.
registry: { type: kafka, servers: 3, centres: 2 }
client: { lease: 30s }
