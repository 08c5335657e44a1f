"""Which methods a path takes, and the label under which its replies are counted."""

import pytest

GET, POST = "GET, HEAD, OPTIONS", "POST, OPTIONS"
CLOUDFLARE = "/ai/run/@cf/cloudflare/"


@pytest.mark.parametrize(
    ("path", "label", "allowed"),
    [
        ("/v1/systemone/", "/v1/systemone", POST),
        ("/health", "/health", GET),
        ("/", "/", GET),
        ("/openapi.json", "/", GET),
        (f"{CLOUDFLARE}clef", CLOUDFLARE, POST),
        (f"/client/v4/accounts/a1{CLOUDFLARE}maker/clef", CLOUDFLARE, POST),
    ],
)
def test_a_path_names_its_methods(server, path, label, allowed):
    before = server.metric("eligo_replies_total", route=label, status="405")
    refused = server.call(path=path, method="DELETE")
    assert (refused.status, refused.headers["Allow"]) == (405, allowed)
    assert f"{label} takes a {allowed.split(',')[0]}" in refused.body.decode()
    assert server.metric("eligo_replies_total", route=label, status="405") == before + 1
    asked = server.call(path=path, method="OPTIONS")
    assert (asked.status, asked.headers["Allow"]) == (204, allowed)
    assert server.call(path=path, method="HEAD").status == (200 if allowed == GET else 405)


@pytest.mark.parametrize("path", ["/absent.js", "/main.js/", "/health//", CLOUDFLARE[:-1]])
def test_a_path_without_a_route_has_no_methods(server, path):
    reply = server.call(path=path, method="DELETE")
    assert (reply.status, reply.headers["Allow"]) == (404, None)
