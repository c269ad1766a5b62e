# Postgres, a server and two workers. See docs/guides/deploy.md for the secrets, which come first.
name: stackyard

x-stackyard: &stackyard
  image: stackyard
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-environment: &environment
  STACKYARD_DATABASE_URL_FILE: /run/secrets/database-url
  STACKYARD_KEYS_FILE: /run/secrets/keys

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stackyard
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: [postgres:/var/lib/postgresql/data]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stackyard]
      interval: 5s
      retries: 20

  server:
    <<: *stackyard
    command: [serve]
    environment:
      <<: *environment
      STACKYARD_WORKERS: "0"
      STACKYARD_OPERATOR_TOKEN_FILE: /run/secrets/operator-token
      STACKYARD_PUBLIC_URL: ${STACKYARD_PUBLIC_URL:-http://127.0.0.1:8080}
      # A proxy on the host reaches the published port from the network's gateway.
      STACKYARD_TRUSTED_PROXIES: ${STACKYARD_TRUSTED_PROXIES:-172.30.80.1}
    secrets: [database-url, keys, operator-token]
    ports: [127.0.0.1:8080:8080]
    stop_grace_period: 30s

  worker:
    <<: *stackyard
    command: [worker]
    environment: *environment
    secrets: [database-url, keys]
    volumes: [workers:/var/lib/stackyard]
    deploy: { replicas: 2 }
    stop_grace_period: 21m # the drain timeout, the stop grace, and a minute

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.80.0/24, gateway: 172.30.80.1 }]

secrets:
  postgres-password: { file: secrets/postgres-password }
  database-url: { file: secrets/database-url }
  keys: { file: secrets/keys }
  operator-token: { file: secrets/operator-token }

volumes:
  postgres:
  workers:
