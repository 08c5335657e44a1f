"""A Hugging Face hub on the loopback interface, with the faults that real ones have."""

import hashlib
import json
import re
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def is_large(path):
    return path.endswith((".gguf", ".safetensors"))


def hash_of(path, content, git=hashlib.sha1):
    if is_large(path):
        return hashlib.sha256(content).hexdigest()
    return git(b"blob %d\0" % len(content) + content).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self, repositories, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = repositories  # name: {path: bytes}
        self.log = []  # (path, headers) of every request
        self.sent = 0  # bytes of files
        self.token = None  # which it demands
        self.redirect = None  # where it sends requests for large files
        self.resumes = True
        self.cut_after = None  # bytes of each reply
        self.damage = False
        self.statuses = []  # for the next requests; each may be a pair with headers
        self.expired_token = None  # which it refuses, whatever the repository
        self.git = hashlib.sha1
        self.halfway, self.go_on = threading.Event(), threading.Event()
        self.go_on.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def commit(self, name):
        hashes = {path: hash_of(path, data) for path, data in self.repositories[name].items()}
        return self.git(json.dumps(hashes).encode()).hexdigest()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def close(self):
        self.go_on.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def begin(self, status, size, headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": size, **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()

    def send_json(self, value, headers=None):
        body = json.dumps(value).encode()
        self.begin(200, len(body), headers)
        self.wfile.write(body)

    def send_tree(self, files):
        """Three files to a page."""
        start, _, page = self.path.partition("&page=")
        first, entries = 3 * int(page or 0), []
        for path, content in list(files.items())[first : first + 3]:
            entry = {"type": "file", "path": path, "size": len(content)}
            oid = {"oid": hash_of(path, content, self.server.git)}
            entries.append(entry | ({"oid": "0" * 40, "lfs": oid} if is_large(path) else oid))
        link = f'<{self.server.url}{start}&page={first // 3 + 1}>; rel="next"'
        self.send_json(entries, {"Link": link} if first + 3 < len(files) else None)

    def send_file(self, path, content):
        hub = self.server
        if hub.redirect and is_large(path):
            return self.begin(302, 0, {"Location": hub.redirect + self.path})
        wanted = hub.resumes and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        first = int(wanted[1]) if wanted else 0
        body = content[first : int(wanted[2]) + 1 if wanted and wanted[2] else None]
        span = f"bytes {first}-{first + len(body) - 1}/{len(content)}"
        self.begin(206 if wanted else 200, len(body), {"Content-Range": span} if wanted else None)
        body = (body[:-1] + b"!" if hub.damage else body)[: hub.cut_after]
        for part in body[: len(body) // 2], body[len(body) // 2 :]:
            hub.sent += len(part)
            self.wfile.write(part)
            if is_large(path):
                hub.halfway.set()
                hub.go_on.wait()

    def do_HEAD(self):
        """As huggingface_hub asks before a download."""
        _, owner, repository, _, _, path = self.path.split("/", 5)
        hub, name = self.server, f"{owner}/{repository}"
        content = hub.repositories[name][path]
        headers = {"X-Repo-Commit": hub.commit(name), "ETag": hash_of(path, content, hub.git)}
        self.begin(200, len(content), headers)

    def do_GET(self):
        hub = self.server
        hub.log.append((self.path, self.headers))
        route = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(\w+)/([^/?]+)/?(.*)", self.path)
        name, kind, revision, path = map(unquote, route.groups())
        if hub.statuses:
            status = hub.statuses.pop(0)
            self.begin(*((status, 0) if isinstance(status, int) else (status[0], 0, status[1])))
        elif self.headers["Authorization"] == f"Bearer {hub.expired_token}":
            self.begin(401, 0, {"X-Error-Message": "OAuth token has expired"})
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.begin(401, 0)
        elif name not in hub.repositories or revision not in ("main", hub.commit(name)):
            self.begin(404, 0)
        elif kind == "revision":
            self.send_json({"sha": hub.commit(name)})
        elif kind == "tree":
            self.send_tree(hub.repositories[name])
        else:
            self.send_file(path, hub.repositories[name][path])


@contextmanager
def serving(repositories, monkeypatch):
    """A hub that the program under test is pointed at."""
    with closing(Hub(repositories)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield hub
