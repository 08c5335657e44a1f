FROM debian:12-slim AS build
WORKDIR /source
COPY tools/install-packages tools/
RUN tools/install-packages build deb
COPY . .
RUN make deb

FROM debian:12-slim
COPY --from=build /source/build/eligo_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/eligo_*.deb ffmpeg poppler-utils \
    && rm -rf /var/lib/apt/lists/* /tmp/*.deb && useradd --create-home eligo \
    && install -d -o eligo /models
USER eligo
ENV HF_HOME=/models
VOLUME /models
EXPOSE 9931
ENTRYPOINT ["eligo"]
CMD ["serve", "--host", "0.0.0.0"]
