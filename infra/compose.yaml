# Prefect, Ray and an S3 server on one machine. docs/deployment.md says how to write .env, without which nothing starts.
# Only Prefect's UI and the S3 server are published, and only on the host's loopback.
name: pagemill

x-service: &service
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-pagemill: &pagemill
  <<: *service
  build: { context: .., dockerfile: infra/Dockerfile, target: cpu }

x-node-environment: &node-environment
  RAY_AUTH_TOKEN: ${RAY_TOKEN:?put a random RAY_TOKEN in infra/.env}
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_ACCESS_KEY_ID: ${S3_KEY:?put a random S3_KEY in infra/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?put a random S3_SECRET in infra/.env}
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-archive: &archive
  type: bind
  source: ${ARCHIVE:?put the folder of your documents in infra/.env as ARCHIVE}
  target: /archive
  read_only: true
  bind: { create_host_path: false }

x-worker: &worker
  <<: *pagemill
  environment: *node-environment
  volumes: [*archive]
  shm_size: 4gb
  depends_on: [head]

services:
  s3:
    <<: *service
    build: { context: .., dockerfile: infra/Dockerfile, target: s3 }
    command: [sh, -c, "mkdir -p /data/lake && exec minio server /data --address 0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: ${S3_KEY:?put a random S3_KEY in infra/.env}
      MINIO_ROOT_PASSWORD: ${S3_SECRET:?put a random S3_SECRET in infra/.env}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["lake:/data"]

  prefect:
    <<: *pagemill
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?put a random PREFECT_PASSWORD in infra/.env}
      PREFECT_SERVER_UI_API_URL: /api
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/pagemill/.prefect"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:4200/api/health"]
      interval: 10s
      start_period: 3m

  head:
    <<: *pagemill
    command:
      - pagemill-head
      - /etc/pagemill/schedule.toml
      - ray
      - start
      - --head
      - --port=6379
      - --num-cpus=0
      - --include-dashboard=false
      - --object-store-memory=500000000
      - --block
    environment:
      <<: *node-environment
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?put a random PREFECT_PASSWORD in infra/.env}
    volumes: [*archive, "./schedule.toml:/etc/pagemill/schedule.toml:ro", "locks:/home/pagemill/.prefect"]
    shm_size: 1gb
    stop_grace_period: 1m
    depends_on:
      s3: { condition: service_started }
      prefect: { condition: service_healthy }

  worker:
    <<: *worker
    command: [ray, start, "--address=head:6379", --object-store-memory=3000000000, --block]

  # docker compose --profile gpu up. It offers no CPUs, since `worker` offers all the machine's.
  gpu:
    <<: *worker
    profiles: [gpu]
    build: { context: .., dockerfile: infra/Dockerfile, target: cuda }
    command: [ray, start, "--address=head:6379", --num-cpus=0, --object-store-memory=3000000000, --block]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

volumes:
  lake:
  locks:
  prefect:
