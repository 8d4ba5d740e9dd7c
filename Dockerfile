# Python 3.11 on x86-64 is where the face detector's weights come as a package, so that the
# running container has nothing to download.
FROM --platform=linux/amd64 python:3.11-slim AS build
RUN python -m venv /opt/facevet
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN /opt/facevet/bin/pip install --no-cache-dir '/source[features,postgres,signatures]'

FROM --platform=linux/amd64 python:3.11-slim
COPY --from=build /opt/facevet /opt/facevet
ENV PATH=/opt/facevet/bin:$PATH
RUN useradd --create-home --uid 10001 facevet
USER 10001

# Fails the build if a model or the detector would need the network.
RUN --network=none python -c "import facevet, PIL.Image; \
assert facevet.check(PIL.Image.new('RGB', (64, 64)), task='all').status == 'ok'"

EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import socket; socket.create_connection(('127.0.0.1', 8000), 5)"]
ENTRYPOINT ["facevet", "serve", "--host", "0.0.0.0"]
