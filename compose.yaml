# A service to develop against. It has no TLS and no authentication, so every port is published on
# 127.0.0.1 only. docs/operations.md describes the profiles.
name: ecsm

x-locked-down: &locked-down
  image: ecsm:local
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *locked-down
  restart: unless-stopped
  stop_grace_period: 30s

x-replica: &replica
  <<: *server
  profiles: [replicas]
  command:
    - --insecure
    - --database_url=postgresql://ecsm:development@postgres/ecsm
    - --master_key_file=/var/lib/ecsm/master.key
    - --max_connection_age=1m
  volumes: ["replica-master-key:/var/lib/ecsm:ro"]
  networks:
    default:
      aliases: [ecsm-replicas]
  depends_on:
    postgres: {condition: service_healthy}
    master-key: {condition: service_completed_successfully}

services:
  ecsmd:
    <<: *server
    build: .
    command: [--insecure]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes: ["keys:/var/lib/ecsm"]

  prometheus:
    image: prom/prometheus:v3
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    profiles: [grafana]
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ecsm.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

  ghz:
    profiles: [ghz]
    image: ecsm-ghz:local
    pull_policy: never
    build: {context: ., dockerfile: loadtest/Dockerfile, target: ghz}
    command: ["--config=${GHZ_SCENARIO:-sign-p256}.json", --duration=60s, "ecsmd:50051"]
    depends_on:
      ecsmd: {condition: service_healthy}

  locust:
    profiles: [locust]
    image: ecsm-locust:local
    pull_policy: never
    build: {context: ., dockerfile: loadtest/Dockerfile, target: locust}
    command: ["--host=ecsmd:50051"]
    ports: ["127.0.0.1:8089:8089"]
    depends_on:
      ecsmd: {condition: service_healthy}

  postgres:
    profiles: [replicas]
    image: postgres:18
    restart: unless-stopped
    environment: {POSTGRES_USER: ecsm, POSTGRES_PASSWORD: development}
    volumes: ["replica-database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ecsm]
      interval: 2s
      retries: 30

  # Makes the replicas' master key, unless it exists.
  master-key:
    <<: *locked-down
    profiles: [replicas]
    entrypoint: [ecsm-admin, init-master-key]
    healthcheck: {disable: true}
    volumes: ["replica-master-key:/var/lib/ecsm"]

  replica-1: {<<: *replica, ports: ["127.0.0.1:50061:50051"]}
  replica-2: {<<: *replica, ports: ["127.0.0.1:50062:50051"]}
  replica-3: {<<: *replica, ports: ["127.0.0.1:50063:50051"]}

volumes:
  keys:
  replica-database:
  replica-master-key:
