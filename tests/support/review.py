"""A running `eligo review`, called as its page calls it."""

import json

from .server import Server, wait_until


class Review(Server):
    def __init__(self, *args, **options):
        super().__init__(*args, "--no-open", name="review", **options)

    def request(self, method, path, body=None, headers=()):
        headers = {"Content-Type": "application/json"} | dict(headers)
        return self.call(body, f"/api/{path}", headers, method)

    def api(self, method, path, body=None):
        reply = self.request(method, path, body)
        assert reply.status == 200, reply.body
        return reply.body if path.startswith("files/") else json.loads(reply.body)

    def wait(self, condition):
        def status():
            found = self.api("GET", "status")
            assert found["fault"] + found["job_fault"] == ""
            return not found["busy"] and condition(found) and found

        return wait_until(status)

    def answered(self, rows):
        """Waits for as long as there is progress."""
        status = self.wait(lambda _: True)
        while (count := status["answered"]) != rows:
            status = self.wait(lambda new: new["answered"] != count)
        return status

    def changes(self):
        self.wait(lambda s: s["trial"] and not s["waiting"] + s["trial_waiting"])
        return self.api("GET", "changes")

    def queue(self, order="unsure", **filters):
        return self.api("POST", "queue", {"order": order} | filters)

    def label(self, row, answers, **more):
        body = {"answers": answers, "revision": row["revision"]} | more
        return self.api("PUT", f"rows/{row['id']}/label", body)["revision"]

    def label_many(self, order, count, answers_of):
        """Returns the rows. answers_of(text) gives one's label."""
        rows = []
        while len(rows) < count:
            page = self.queue(order)[: count - len(rows)]
            assert page
            for row in page:
                self.label(row, answers_of(row["text"]))
            rows += page
        return rows

    def download(self, name, folder):
        (folder / name).write_bytes(self.api("GET", f"files/{name}"))
        return folder / name

    def new_version(self, **changes):
        return self.api("POST", "versions", self.api("GET", "versions/0") | changes)["id"]
