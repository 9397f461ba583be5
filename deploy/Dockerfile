# From the root of a checkout:  docker build -f deploy/Dockerfile -t aos2 .
ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN npm run build \
  && tar -xf "$(npm pack --silent --ignore-scripts)" \
  && cp package-lock.json package \
  && npm ci --prefix package --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
# A private cluster opens only under the major version that made it.
ARG POSTGRES=postgresql-15
RUN mkdir -p /etc/postgresql-common/createcluster.d \
  && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/aos2.conf \
  && apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${POSTGRES} libxslt1.1 tini \
  && rm -rf /var/lib/apt/lists/* /etc/ssl/private/ssl-cert-snakeoil.key \
  && useradd --uid 10001 --user-group --home-dir /var/lib/aos2 --shell /usr/sbin/nologin aos2 \
  && install -d -m 700 -o aos2 -g aos2 /var/lib/aos2 \
  && ln -s /opt/aos2/dist/node/cli/main.js /usr/local/bin/aos2
COPY --from=build /source/package /opt/aos2
USER 10001:10001
WORKDIR /var/lib/aos2
ENV AOS2_CONFIG=/etc/aos2/aos2.yaml
VOLUME /var/lib/aos2
EXPOSE 5671 8443
ENTRYPOINT ["tini", "--"]
CMD ["aos2", "start"]
