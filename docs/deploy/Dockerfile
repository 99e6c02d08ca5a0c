# From the root of the repository:
#   docker build -f docs/deploy/Dockerfile -t wasmstreams .
#   docker run -v "$PWD:/etc/wasmstreams:ro" -v state:/var/lib/wasmstreams wasmstreams
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/wasmstreams ./cmd/wasmstreams
RUN mkdir /out/state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/wasmstreams /usr/local/bin/wasmstreams
COPY --from=build --chown=65532:65532 /out/state /var/lib/wasmstreams
ENV WASMSTREAMS_CACHE_DIR=/var/lib/wasmstreams/compiled
USER 65532:65532
VOLUME /var/lib/wasmstreams
EXPOSE 8484
ENTRYPOINT ["/usr/local/bin/wasmstreams"]
CMD ["run", "/etc/wasmstreams/pipeline.yaml", "--set", "state.dir=/var/lib/wasmstreams/state"]
