FROM mambaorg/micromamba:2 AS micromamba

# The compiler and the libraries. This stage is rebuilt only when their list changes.
FROM debian:bookworm-slim AS dependencies
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates make \
    && rm -rf /var/lib/apt/lists/*
COPY --from=micromamba /bin/micromamba /usr/local/bin/
ARG ECSM_DEPS=/opt/ecsm-deps
ENV ECSM_DEPS=$ECSM_DEPS
WORKDIR /src
COPY scripts/setup.sh scripts/
COPY scripts/deps/build.yml scripts/deps/
RUN scripts/setup.sh conda build "$ECSM_DEPS/build" && micromamba clean --all --yes --quiet

FROM dependencies AS build
COPY Makefile CMakeLists.txt ./
COPY cmake cmake
COPY proto proto
COPY core core
COPY server server
COPY loadtest loadtest
COPY clients/pkcs11 clients/pkcs11
ARG CMAKE_ARGS
RUN make install-server PREFIX=/image/usr/local CMAKE_ARGS="-DECSM_BUILD_TESTS=OFF $CMAKE_ARGS"
# The installation holds every library but glibc. Add that, the authorities that TLS to a database
# is checked against, a user and a home for the keys.
RUN ldd /image/usr/local/bin/* | grep -oE '\s/(usr/)?lib[^ ]+' | sort -u \
        | xargs cp --dereference --parents --target-directory /image \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && echo 'ecsm:x:65532:65532::/var/lib/ecsm:/nonexistent' >/image/etc/passwd \
    && echo 'ecsm:x:65532:' >/image/etc/group \
    && install -d -m 1777 /image/tmp \
    && install -d -m 700 -o 65532 -g 65532 /image/var/lib/ecsm

# No shell and no package manager: only ecsmd, ecsm-admin and what they load.
FROM scratch
COPY --from=build /image /
# XDG_DATA_HOME makes /var/lib/ecsm the default --data_dir of both programs.
ENV PATH=/usr/local/bin XDG_DATA_HOME=/var/lib SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
VOLUME /var/lib/ecsm
EXPOSE 50051 9464
HEALTHCHECK --interval=5s --timeout=3s --start-period=10s CMD ["ecsmd", "--health_check"]
# Off loopback the server starts only with TLS and authentication: add those flags to `docker run`.
ENTRYPOINT ["ecsmd", "--listen=0.0.0.0:50051", "--metrics_listen=0.0.0.0:9464"]
