# Untested: no test builds or runs this image.
# From the repository's root: docker build -f .dist/Dockerfile -t flumewasm .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /flumewasm ./cmd/flumewasm && mkdir /state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /flumewasm /usr/bin/flumewasm
COPY --from=build --chown=65532:65532 /state /var/lib/flumewasm
ENV FLUMEWASM_CACHE_DIR=/var/lib/flumewasm/cache
VOLUME /var/lib/flumewasm
ENTRYPOINT ["/usr/bin/flumewasm"]
CMD ["run", "/etc/flumewasm"]
