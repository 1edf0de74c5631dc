"""A client that holds every reply to the server's own OpenAPI schema."""

import re

from jsonschema import Draft202012Validator


def closed(schema):
    """A copy in which an object may have only the members that it lists, unless it says that there are more."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | copy if copy.get("type") == "object" else copy


class DescribedClient:
    """`seen` holds the method, path pattern and status of each reply so far."""

    def __init__(self, client):
        self.client, self.seen = client, set()
        self.schema = closed(client.get("/openapi.json").json())
        self.operations = {
            (method, path): operation
            for path, operations in self.schema["paths"].items()
            for method, operation in operations.items()
        }

    def request(self, method, url, **arguments):
        reply = self.client.request(method, url, **arguments)
        (path,) = (path for verb, path in self.operations if verb == method and _matches(path, reply.url.path))
        what = f"{method} {path} {reply.status_code}: {reply.text[:300]}"
        replies = self.operations[method, path]["responses"]
        assert str(reply.status_code) in replies, f"undeclared status of {what}"
        content = replies[str(reply.status_code)]["content"]
        media_type = reply.headers["content-type"].partition(";")[0]
        assert media_type in content, f"undeclared {media_type} of {what}"
        schema = content[media_type]["schema"]
        if media_type.endswith("json"):
            assert "$ref" in schema or schema.get("items"), f"no model for {what}"
            validator = Draft202012Validator(schema | {"components": self.schema["components"]})
            faults = [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(reply.json())]
            assert faults == [], what
        else:
            assert schema["type"] == "string", what
        self.seen.add((method, path, reply.status_code))
        return reply

    def get(self, url, **arguments):
        return self.request("get", url, **arguments)

    def post(self, url, **arguments):
        return self.request("post", url, **arguments)

    def put(self, url, **arguments):
        return self.request("put", url, **arguments)

    def patch(self, url, **arguments):
        return self.request("patch", url, **arguments)


def _matches(pattern, path):
    return re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{\w+\}", pattern))), path)
