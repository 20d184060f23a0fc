"""A proxy on loopback that ends TLS and says so in a header, as a cluster's ingress does."""

import contextlib
import http.client
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme


@contextlib.contextmanager
def ingress(port, folder):
    """The proxy has its `url`, its `authority`'s certificate file, and the `paths` that it passed on to `port`."""

    class Forward(BaseHTTPRequestHandler):
        def do_POST(self):
            proxy.paths.append(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            # Not from 127.0.0.1, the one address whose headers uvicorn believes. An ingress is on another machine.
            upstream = http.client.HTTPConnection("127.0.0.1", port, source_address=("127.0.0.2", 0))
            with contextlib.closing(upstream):
                upstream.request(self.command, self.path, body, dict(self.headers) | {"X-Forwarded-Proto": "https"})
                answer = upstream.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_POST  # noqa: N815

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        proxy.url, proxy.authority, proxy.paths = f"https://127.0.0.1:{proxy.server_port}", folder / "ca.pem", []
        authority.cert_pem.write_to_path(proxy.authority)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
