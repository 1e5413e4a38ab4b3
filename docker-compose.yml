# Clusters to try `registry.connect` on. See docs/guides/containers.md.
name: rollcall

x-zookeeper: &zookeeper
  image: zookeeper:3.10.0
  profiles: [zookeeper]

x-ensemble: &ensemble
  ZOO_SERVERS: >-
    server.1=zookeeper-1:2888:3888;2181
    server.2=zookeeper-2:2888:3888;2181
    server.3=zookeeper-3:2888:3888;2181
  # The whole fleet comes from one address, and the image allows it 60 connections.
  ZOO_MAX_CLIENT_CNXNS: 0
  ZOO_4LW_COMMANDS_WHITELIST: srvr,mntr,conf
  ZOO_ADMINSERVER_ENABLED: "false"
  # Session timeouts of 1 s to 60 s are granted as asked.
  ZOO_TICK_TIME: 500
  ZOO_INIT_LIMIT: 20
  ZOO_SYNC_LIMIT: 10
  # A fleet connects all at once, and the default listen backlog is 50.
  ZOO_CFG_EXTRA: maxSessionTimeout=60000 clientPortListenBacklog=4096

x-kafka: &kafka
  image: apache/kafka:4.4.0
  profiles: [kafka]

x-brokers: &brokers
  CLUSTER_ID: cm9sbGNhbGwtY29tcG9zZQ
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9091,2@kafka-2:9091,3@kafka-3:9091
  KAFKA_LISTENERS: CLIENT://:9092,BROKER://:9090,CONTROLLER://:9091
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENT:PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: BROKER
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LOG_DIRS: /tmp/kafka-logs
  KAFKA_HEAP_OPTS: -Xmx512m

services:
  zookeeper-1:
    <<: *zookeeper
    ports: ["127.0.0.1:2181:2181"]
    environment: { <<: *ensemble, ZOO_MY_ID: 1 }
  zookeeper-2:
    <<: *zookeeper
    ports: ["127.0.0.1:2182:2181"]
    environment: { <<: *ensemble, ZOO_MY_ID: 2 }
  zookeeper-3:
    <<: *zookeeper
    ports: ["127.0.0.1:2183:2181"]
    environment: { <<: *ensemble, ZOO_MY_ID: 3 }

  # Each tells clients its published port, and its peers its name in the network of containers.
  kafka-1:
    <<: *kafka
    ports: ["127.0.0.1:9092:9092"]
    environment:
      <<: *brokers
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: CLIENT://127.0.0.1:9092,BROKER://kafka-1:9090
  kafka-2:
    <<: *kafka
    ports: ["127.0.0.1:9093:9092"]
    environment:
      <<: *brokers
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: CLIENT://127.0.0.1:9093,BROKER://kafka-2:9090
  kafka-3:
    <<: *kafka
    ports: ["127.0.0.1:9094:9092"]
    environment:
      <<: *brokers
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: CLIENT://127.0.0.1:9094,BROKER://kafka-3:9090
