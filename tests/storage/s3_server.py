"""moto's S3 server on loopback, behind a hook that can watch, delay or fail each request."""

import io
import os
import threading
from contextlib import contextmanager
from itertools import count

import boto3
import polars as pl
import pytest
from moto.server import create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

BUCKET, SECRET = "results", "dummy-secret-key"


def refusal(status, code):
    return Response(f"<Error><Code>{code}</Code><Key>{SECRET}</Key></Error>", status)


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class Server:
    numbers = count()  # Shared, since moto keeps one set of objects for all servers of a process.

    def __init__(self):
        self.hook = None
        """Takes the request and a function that serves it. May return a response of its own."""
        self._moto = create_backend_app("s3")
        self._one_at_a_time = threading.Lock()  # moto checks a condition and writes in two steps.

    def __call__(self, environ, start_response):
        request = Request(environ)
        environ["wsgi.input"] = io.BytesIO(request.get_data())

        def serve():
            with self._one_at_a_time:
                return Response.from_app(self._moto, environ, buffered=True)

        response = self.hook and self.hook(request, serve)
        return (response or serve())(environ, start_response)

    @contextmanager
    def hooked(self, hook):
        self.hook = hook
        try:
            yield
        finally:
            self.hook = None

    def new_address(self):
        return f"s3://{BUCKET}/{next(self.numbers)}/Zürich 100%"

    def put(self, address, content):
        self.client.put_object(Bucket=BUCKET, Key=address.split("/", 3)[3], Body=content)

    def files(self, address):
        """Read with another client than the product's."""
        prefix = address.split("/", 3)[3] + "/"
        found = self.client.list_objects_v2(Bucket=BUCKET, Prefix=prefix).get("Contents", [])
        return {
            key.removeprefix(prefix): self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()
            for key in (item["Key"] for item in found)
        }

    def tables(self, address):
        files = self.files(address).items()
        return {name: pl.read_parquet(data) for name, data in files if name.endswith(".parquet")}


@contextmanager
def running():
    server = Server()
    http = make_server("127.0.0.1", 0, server, threaded=True, request_handler=Quiet)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{http.server_port}",
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        server.client = boto3.Session().client("s3")
        server.client.create_bucket(Bucket=BUCKET)
        yield server
        server.client.close()
    http.shutdown()
    http.server_close()
