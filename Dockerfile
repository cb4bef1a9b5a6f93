FROM docker.io/library/golang:1.26 AS build
# With GOTOOLCHAIN=auto, an old copy of that image fetches the Go that go.mod names.
ENV CGO_ENABLED=0 GOFLAGS=-trimpath GOTOOLCHAIN=auto
WORKDIR /src

# The big libraries are most of the compile time. In a layer of their own they
# outlive source changes, with the classic builder as well as with BuildKit.
COPY go.mod go.sum ./
RUN go mod download && go build \
    github.com/alecthomas/kong \
    github.com/alicebob/miniredis/v2 \
    github.com/lib/pq \
    github.com/prometheus/client_golang/prometheus/promhttp \
    github.com/redis/go-redis/v9 \
    github.com/tsenart/vegeta/v12/lib \
    gonum.org/v1/plot \
    modernc.org/sqlite

# /image becomes the whole file system: the binary, roots of trust for TLS, /tmp
# for the embedded database, and a place for reports.
COPY . .
RUN go build -ldflags='-s -w' -o /image/usr/bin/stampede . \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /image/tmp /image/data/results

FROM scratch
COPY --from=build /image /
USER 65532:65532
WORKDIR /data
ENV STAMPEDE_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["stampede"]
CMD ["serve"]
