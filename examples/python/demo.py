"""Runs both jobs under colline, in the current folder, against a small shop on loopback.

It needs colline on PATH, and `pip install duckdb pandas pyarrow requests`.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SALES = [{"city": "Lyon", "price": 4, "quantity": 3}, {"city": "Nice", "price": 5, "quantity": 1}]


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(SALES).encode())

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


with HTTPServer(("127.0.0.1", 0), Shop) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    for job in "load_sales.py", "send_report.py":
        command = [
            "colline",
            "run",
            "--events",
            "events.jsonl",
            "--",
            sys.executable,
            str(Path(__file__).with_name(job)),
        ]
        subprocess.run(command, env={**os.environ, "SHOP_URL": url}, check=True)
subprocess.run(["colline", "upstream", "/report", "events.jsonl"], check=True)
