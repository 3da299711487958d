# sh deploy/secrets.sh && docker compose up --detach --wait
# docs/operate/deploying.md explains the profiles `opa` and `telemetry`.
name: carnet

x-carnet: &carnet
  image: carnet:0.2.0
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  volumes: ["./deploy/compose/carnet.yaml:/etc/carnet/config.yaml:ro"]
  # The providers' usual variables, such as OPENAI_API_KEY, and those of `env:NAME` references.
  env_file: [{path: providers.env, required: false}]
  healthcheck:
    test:
      - CMD
      - python
      - -Ic
      - import http.client as h; c = h.HTTPConnection('127.0.0.1:7412'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)
    interval: 5s
    start_period: 60s
  depends_on:
    journal: {condition: service_healthy}

x-environment: &environment
  CARNET_CONFIG: /etc/carnet/config.yaml
  CARNET_PROVIDERS: ${CARNET_PROVIDERS:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${CARNET_OTLP_ENDPOINT:-}
  OTEL_METRIC_EXPORT_INTERVAL: "15000"

services:
  journal:
    <<: *carnet
    command: [service, journal]
    env_file: []
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://journal@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_JOURNAL:?run deploy/secrets.sh}
      CARNET_DATABASE_URL: postgresql://carnet@postgres:5432/carnet
      PGPASSWORD: ${POSTGRES_PASSWORD:?run deploy/secrets.sh}
      CARNET_MASTER_KEY: ${CARNET_MASTER_KEY:?run deploy/secrets.sh}
    depends_on:
      nats: {condition: service_healthy}
      postgres: {condition: service_healthy}

  policy:
    <<: *carnet
    command: [service, policy]
    # Only this service reads the webhooks' URLs and secrets, and the identity providers' client secrets.
    env_file:
      - {path: providers.env, required: false}
      - {path: webhooks.env, required: false}
      - {path: sso.env, required: false}
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://policy@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_POLICY:?run deploy/secrets.sh}
      CARNET_OPERATOR_KEY: ${CARNET_OPERATOR_KEY:?run deploy/secrets.sh}

  memory-index:
    <<: *carnet
    command: [service, memory-index]
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://memory-index@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_MEMORY_INDEX:?run deploy/secrets.sh}
      OPENSEARCH_LOGIN: admin:${OPENSEARCH_PASSWORD:?run deploy/secrets.sh}
      QDRANT_API_KEY: ${QDRANT_API_KEY:?run deploy/secrets.sh}
    depends_on:
      journal: {condition: service_healthy}
      opensearch: {condition: service_healthy}
      qdrant: {condition: service_healthy}

  memory:
    <<: *carnet
    command: [service, memory]
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://memory@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_MEMORY:?run deploy/secrets.sh}

  context:
    <<: *carnet
    command: [service, context]
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://context@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_CONTEXT:?run deploy/secrets.sh}

  research-worker:
    <<: *carnet
    command: [service, research-worker]
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://research-worker@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_RESEARCH_WORKER:?run deploy/secrets.sh}

  gateway:
    <<: *carnet
    command: [service, gateway]
    ports: ["${CARNET_LISTEN:-127.0.0.1:7411}:7411"]
    # limits.shutdownSeconds, and time to end the streams that remain. It stops sooner once no call is under way.
    stop_grace_period: 3630s
    # Services stop in the reverse order, so these are still there to store the last answers.
    depends_on:
      context: {condition: service_healthy}
      memory: {condition: service_healthy}
      policy: {condition: service_healthy}
    environment:
      <<: *environment
      CARNET_NATS_URL: nats://gateway@nats:4222
      CARNET_NATS_PASSWORD: ${NATS_PASSWORD_GATEWAY:?run deploy/secrets.sh}

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    # An error's message and statement can quote a value.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_ADMIN_PASSWORD:?run deploy/secrets.sh}
      POSTGRES_INITDB_ARGS: --data-checksums
      CARNET_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/secrets.sh}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/compose/postgres.sql:/docker-entrypoint-initdb.d/carnet.sql:ro
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1], interval: 5s, start_period: 30s}

  nats:
    image: nats:2.15.1-alpine
    restart: unless-stopped
    command: [nats-server, --config, /etc/carnet/nats.conf]
    environment:
      NATS_PASSWORD_JOURNAL: ${NATS_PASSWORD_JOURNAL}
      NATS_PASSWORD_POLICY: ${NATS_PASSWORD_POLICY}
      NATS_PASSWORD_MEMORY_INDEX: ${NATS_PASSWORD_MEMORY_INDEX}
      NATS_PASSWORD_MEMORY: ${NATS_PASSWORD_MEMORY}
      NATS_PASSWORD_CONTEXT: ${NATS_PASSWORD_CONTEXT}
      NATS_PASSWORD_RESEARCH_WORKER: ${NATS_PASSWORD_RESEARCH_WORKER}
      NATS_PASSWORD_GATEWAY: ${NATS_PASSWORD_GATEWAY}
    volumes: ["nats:/data", "./deploy/nats:/etc/carnet:ro"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"], interval: 5s}

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      plugins.security.ssl.http.enabled: "false"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
      OPENSEARCH_INITIAL_ADMIN_PASSWORD: ${OPENSEARCH_PASSWORD}
    entrypoint: [sh, /start.sh]
    volumes: ["opensearch:/usr/share/opensearch/data", "./deploy/compose/opensearch.sh:/start.sh:ro"]
    healthcheck:
      test: [CMD-SHELL, 'curl -fsS -u "admin:$$OPENSEARCH_INITIAL_ADMIN_PASSWORD" http://127.0.0.1:9200/_cluster/health']
      interval: 10s
      start_period: 120s

  qdrant:
    image: qdrant/qdrant:v1.17.1
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck: {test: [CMD, bash, -c, ": >/dev/tcp/127.0.0.1/6333"], interval: 5s, start_period: 30s}

  opa:
    profiles: [opa]
    image: openpolicyagent/opa:1.8.0
    restart: unless-stopped
    # Carnet speaks plain HTTP to OPA only on loopback.
    network_mode: service:policy
    command: [run, --server, --skip-version-check, --log-level=error, "--addr=127.0.0.1:8181", /policy]
    volumes: ["./deploy/opa:/policy:ro"]
    healthcheck:
      test: [CMD, /opa, eval, --fail, 'http.send({"method": "get", "url": "http://127.0.0.1:8181/health"})']
      interval: 10s

  collector:  # its image holds no program that could check its health
    profiles: [telemetry]
    image: otel/opentelemetry-collector-contrib:0.135.0
    restart: unless-stopped
    volumes: ["./deploy/telemetry/collector.yaml:/etc/otelcol-contrib/config.yaml:ro"]

  prometheus:
    profiles: [telemetry]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/carnet/prometheus.yaml, --storage.tsdb.path=/prometheus]
    volumes: ["prometheus:/prometheus", "./deploy/telemetry:/etc/carnet:ro"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"], interval: 10s}

  grafana:
    profiles: [telemetry]
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/secrets.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes: ["grafana:/var/lib/grafana", "./deploy/telemetry/grafana:/etc/grafana/provisioning:ro"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"], interval: 10s}

volumes: {postgres: {}, nats: {}, opensearch: {}, qdrant: {}, prometheus: {}, grafana: {}}
