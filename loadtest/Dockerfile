# The load generators of compose.yaml. The build context is the repository's root.

FROM golang:1 AS ghz-build
RUN CGO_ENABLED=0 GOBIN=/ go install github.com/bojand/ghz/cmd/ghz@v0.120.0

FROM scratch AS ghz
COPY --from=ghz-build /ghz /
COPY loadtest/ghz/*.json /scenarios/
WORKDIR /scenarios
USER 65532:65532
ENTRYPOINT ["/ghz"]

FROM python:3.12-slim AS locust
COPY clients/python /client
RUN pip install --no-cache-dir /client "locust>=2.32"
COPY loadtest/locustfile.py /
# gRPC's own resolver takes longer than a call may last when the host has no DNS server to ask.
ENV GRPC_DNS_RESOLVER=native
USER nobody
ENTRYPOINT ["locust", "--locustfile=/locustfile.py"]
