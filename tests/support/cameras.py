"""Cameras and a proxy on loopback."""

import re
import select
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


@contextmanager
def serving(handle):
    """Calls handle(connection) for each client, and gives the server. It has a list, `heard`."""

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.heard = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def read_head(connection):
    head = "".join(iter(lambda: connection.rfile.readline().decode().strip("\r\n") + "\n", "\n"))
    connection.server.heard.append(head)
    return head


def mjpeg_camera(jpeg, rate):
    def handle(connection):
        read_head(connection)
        kind = b"multipart/x-mixed-replace; boundary=edge"
        connection.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % kind)
        part = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
        while True:
            connection.server.heard.append("frame")
            connection.wfile.write(part % (len(jpeg), jpeg))
            time.sleep(1 / rate)

    return serving(handle)


def rtsp_camera(transport_stream):
    """It sends MPEG-TS in RTP over the same connection, as if a firewall stopped UDP."""
    sdp = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=a\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:a\r\n"
    )

    def handle(connection):
        while head := read_head(connection):
            reply = f"RTSP/1.0 200 OK\r\nCSeq: {re.search('CSeq: (.*)', head)[1]}\r\nSession: 1\r\n"
            body = sdp if head.startswith("DESCRIBE") else ""
            if head.startswith("SETUP"):
                reply += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            connection.wfile.write(f"{reply}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            for i, at in enumerate(range(0, len(transport_stream) * head.startswith("PLAY"), 1316)):
                packet = struct.pack(">BBHII", 0x80, 33, i, 0, 1) + transport_stream[at : at + 1316]
                connection.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    return serving(handle)


def proxy(port):
    """It tunnels any CONNECT to that port of this machine."""

    def handle(connection):
        read_head(connection)
        with socket.create_connection(("127.0.0.1", port)) as far:
            connection.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: connection.request, connection.request: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    return serving(handle)
