# docker compose up                   the service on http://127.0.0.1:8080
# docker compose --profile fleet up   also two more instances, and nginx in front
#                                     of all three on http://127.0.0.1:8081
#
# Postgres and Redis publish no port, so they clash with none on the host.
# Images are named in full, because Podman does not assume a registry.

x-health: &health
  interval: 2s
  timeout: 3s
  retries: 30

x-instance: &instance
  image: ${COMPOSE_PROJECT_NAME:-stampede}-service
  pull_policy: never
  environment:
    STAMPEDE_REDIS: redis://redis:6379
    STAMPEDE_POSTGRES: postgres://stampede:stampede@postgres:5432/stampede?sslmode=disable
    STAMPEDE_ALLOW_HOST: stampede,stampede-2,stampede-3,nginx
    # Taken from your shell, if set there.
    STAMPEDE_TTL:
    STAMPEDE_LOAD_TIME:
    STAMPEDE_BETA:
    STAMPEDE_JITTER:
    STAMPEDE_NEGATIVE_TTL:
    STAMPEDE_BLOOM:
    STAMPEDE_COPIES:
    STAMPEDE_ORIGIN_LIMIT:
  volumes:
    - results:/data/results
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, stampede, probe, "http://127.0.0.1:8080/readyz"]

services:
  stampede:
    <<: *instance
    build: .
    pull_policy: build # never run an image older than the source
    ports:
      - 127.0.0.1:${STAMPEDE_PORT:-8080}:8080

  postgres:
    image: docker.io/library/postgres:17 # 18 keeps its data under another path
    environment:
      POSTGRES_USER: stampede
      POSTGRES_PASSWORD: stampede
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP: the temporary server of the first start answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stampede]

  redis:
    image: docker.io/library/redis:8
    # volatile-lru evicts only keys with a TTL, never write-behind's queue.
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-lru]
    tmpfs: /data # Redis would load an old dump.rdb even with saving off
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

  stampede-2:
    <<: *instance
    profiles: [fleet]

  stampede-3:
    <<: *instance
    profiles: [fleet]

  nginx:
    image: docker.io/library/nginx:1.30
    profiles: [fleet]
    volumes:
      - ./scripts/nginx.conf:/etc/nginx/nginx.conf:ro,z # z lets it be read under SELinux
    ports:
      - 127.0.0.1:${STAMPEDE_NGINX_PORT:-8081}:8080
    depends_on:
      stampede: {condition: service_healthy}
      stampede-2: {condition: service_healthy}
      stampede-3: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]

volumes:
  postgres:
  results:
