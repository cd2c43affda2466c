# A stand-in for Palmetto's container. From the root of the checkout:
#   docker build -f scripts/Dockerfile -t palmettopy .
#   docker run -p 127.0.0.1:7777:8080 -v /path/to/indexes:/usr/local/indexes:ro palmettopy
FROM python:3.15-slim

COPY setup.cfg pyproject.toml README.md LICENSE /source/
COPY index_builder /source/index_builder
COPY palmettopy /source/palmettopy
# The kernels are compiled at the first start, for the processor that runs them, into this user's home.
RUN pip install --no-cache-dir "/source[serve,lemmatize]" && useradd --create-home --uid 1000 palmetto
USER palmetto

EXPOSE 8080
ENTRYPOINT ["palmetto", "serve", "--host", "0.0.0.0", "--port", "8080"]
CMD ["/usr/local/indexes/wikipedia_bd"]
