# One image for every service. From the repository's root: docker build -f deploy/Dockerfile -t carnet:0.2.0 .

FROM python:3.11.13-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY libs libs
COPY services services
RUN python -m pip install --quiet --target .tools uv==0.13.15
RUN .tools/bin/uv venv --quiet --python python /opt/carnet
RUN .tools/bin/uv pip install --quiet --python /opt/carnet --compile-bytecode --link-mode copy --constraint requirements.lock .
RUN HF_HOME=/opt/carnet/models /opt/carnet/bin/python -m carnet.memory_index.embedding.model_files
RUN chmod -R a+rX /opt/carnet

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/carnet /opt/carnet
ENV PATH=/opt/carnet/bin:$PATH HF_HOME=/opt/carnet/models HOME=/tmp CARNET_HOST=0.0.0.0 CARNET_PROBE_PORT=7412
USER 10001:10001
EXPOSE 7411 7412
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:7412'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["carnet"]
CMD ["--help"]
