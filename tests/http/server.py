"""Serves a folder on loopback, well or badly, until its input closes.

Usage: server.py FOLDER [SUBJECT]. It prints its port, and then "cut" for each body that it leaves
unfinished. A request for /MANNER/NAME gets the file NAME in that manner, and adds a line to
FOLDER/PORT.log. With a SUBJECT it speaks https, and makes FOLDER/certificate.pem for that.
"""

import contextlib
import itertools
import re
import ssl
import subprocess
import sys
import threading
import zlib
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

FOLDER = Path(sys.argv[1])
REQUESTS: defaultdict[str, "itertools.count[int]"] = defaultdict(itertools.count)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # Clients hang up on purpose.
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        _, manner, name = url.path.split("/")
        earlier = next(REQUESTS[url.path])
        with (FOLDER / f"{self.connection.getsockname()[1]}.log").open("a") as log:
            print(self.headers["Range"], self.headers["Authorization"], file=log)

        if manner == "redirect":
            self.answer(302, {"Location": url.query or self.path, "ETag": '"moved"'}, b"Moved")
        elif manner == "status":
            self.answer(int(name), {}, b"Sorry")
        elif manner == "flaky" and earlier % 3 == 0:
            self.answer(503, {}, b"Later")
        elif not (FOLDER / name).exists():
            self.answer(404, {}, b"No such file")
        else:
            self.send_file(manner, (FOLDER / name).read_bytes(), earlier)

    def send_file(self, manner: str, data: bytes, earlier: int) -> None:
        changed = manner.startswith("changing") and earlier >= 2
        if changed:
            data = data[:-1] + bytes([data[-1] ^ 1])
        if manner == "growing" and earlier >= 2:
            data += b"more"
        headers = {"ETag": f'"{zlib.crc32(data)}"'}
        if manner in ("dated", "changing-dated", "growing"):
            headers = {"Last-Modified": f"Mon, 01 Jan 2024 00:00:0{int(changed)} GMT"}
        elif manner == "weak":
            headers = {"ETag": 'W/"same"'}

        status = 200
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if asked and manner != "no-ranges" and not (manner == "fickle" and earlier % 2 == 1):
            shift = int(manner == "shifted" and earlier > 0)
            first, last = int(asked[1]) + shift, min(int(asked[2]) + shift, len(data) - 1)
            status, part = (206, f"{first}-{last}") if first <= last else (416, "*")
            headers["Content-Range"] = f"bytes {part}/{'*' if manner == 'sizeless' else len(data)}"
            data = data[first : last + 1] + (b"extra" if manner == "overlong" else b"")

        drops = (manner == "drop" and earlier > 0) or (manner == "flaky" and earlier % 3 == 1)
        stalls = manner == "stall" and earlier > 0
        self.answer(status, headers, data, len(data) // 2 if drops or stalls else None)
        if drops or stalls:
            print("cut", flush=True)
        if stalls:
            self.rfile.read()

    def answer(
        self, status: int, head: dict[str, str], body: bytes, cut: int | None = None
    ) -> None:
        self.send_response(status)
        for name, value in {**head, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        self.close_connection = cut is not None


def make_tls_context(subject: str) -> ssl.SSLContext:
    certificate, key = FOLDER / "certificate.pem", FOLDER / "key.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
        f" -subj /CN=tfe-test -addext subjectAltName={subject}"
    )
    files = ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if len(sys.argv) > 2:
        server.socket = make_tls_context(sys.argv[2]).wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
