"""Rules for a `Proxy` that make Iceberg's own REST catalog behave as others' sources say."""

import json
from pathlib import Path

from proxy import Reply


def json_reply(status, body):
    return Reply(status, json.dumps(body).encode(), {"content-type": "application/json"})


def refusal(status, message, kind="Refused"):
    return json_reply(status, {"error": {"message": message, "type": kind, "code": status}})


def local(location):
    return Path(location.removeprefix("file://"))


def updates_in(request):
    body = json.loads(request.body or "{}")
    changes = body.get("table-changes", [body])
    return [update for change in changes for update in change.get("updates", [])]


def like_nessie(request, forward):
    """Manages snapshots itself, and says so in its replies but not in the metadata files."""
    if any(
        each["action"] in ("remove-snapshots", "remove-schemas") for each in updates_in(request)
    ):
        return refusal(400, "Nessie Catalog does not allow external snapshot management")
    reply = forward(request)
    body = json.loads(reply.body or "{}")
    if "metadata" not in body:
        return reply
    body["metadata"].setdefault("properties", {}).setdefault("gc.enabled", "false")
    return json_reply(reply.status, body)


def like_lakekeeper(request, forward):
    """Takes no `write.data.path`, and creates a table only in an empty folder."""
    body = json.loads(request.body or "{}")
    properties = [body.get("properties", {})]
    properties += [each.get("updates", {}) for each in updates_in(request)]
    if request.path.endswith("/register"):
        properties.append(json.loads(local(body["metadata-location"]).read_text())["properties"])
    if any("write.data.path" in each for each in properties):
        return refusal(409, "Properties contain unsupported property: 'write.data.path'")
    is_creation = request.method == "POST" and request.path.endswith("/tables")
    if is_creation and any(path.is_file() for path in local(body["location"]).rglob("*")):
        return refusal(400, "Unexpected files in location, tabular locations have to be empty")
    return forward(request)


class LikePolaris:
    """Wants each table inside its namespace's folder, and by default that at `base`/NAME."""

    def __init__(self, base):
        self.base, self.folders, self.allows_custom_locations = base, {}, False

    def __call__(self, request, forward):
        body = json.loads(request.body or "{}")
        if request.method == "POST" and request.path.endswith(("/namespaces", "/properties")):
            is_update = "updates" in body
            name = request.path.split("/")[-2] if is_update else body["namespace"][0]
            usual = f"{self.base}/{name}"
            folder = body["updates" if is_update else "properties"].get("location", usual)
            if folder != usual and not self.allows_custom_locations:
                return refusal(400, f"Namespace {name} has a custom location, which is not enabled")
            if is_update or name not in self.folders:
                self.folders[name] = folder
        elif request.method == "POST" and request.path.endswith(("/tables", "/register")):
            location = body.get("location") or body["metadata-location"]
            if not location.startswith(self.folders[request.path.split("/")[-2]] + "/"):
                return refusal(403, f"Invalid locations '[{location}]' for identifier")
        return forward(request)
