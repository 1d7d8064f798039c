"""`podium schema` agrees with the loader, as judged by the jsonschema package."""

import copy
import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator
from manual import PAGES, blocks, name_of
from support.lightgbm_text import one_split
from support.podium import BINARY, ROOT

SCHEMA = json.loads(subprocess.check_output([BINARY, "schema"]))
EVERY_KEY = yaml.safe_load(Path(__file__).with_name("every_key.yaml").read_text())
OAUTH2 = {"client_id": "a", "client_secret": "b", "scope": "c", "url": "https://example.com/token"}
OTHER_CATALOGS = [
    {"url": "https://example.com", "warehouse": "analytics", "oauth2": OAUTH2},
    {"url": "https://example.com", "token": "secret"},
    {"url": "https://example.com", "sigv4": {"service": "glue", "region": "eu-west-1"}},
    {"url": "postgresql://localhost/lake", "name": "other"},
]
PROJECTS = [EVERY_KEY, *(EVERY_KEY | {"catalog": catalog} for catalog in OTHER_CATALOGS)]
STRANGER = "qqqqqqqqqqqq"


def faults(document):
    return list(Draft7Validator(SCHEMA).iter_errors(document))


def assert_valid(document):
    assert [f"{fault.json_path}: {fault.message}" for fault in faults(document)] == []


@pytest.fixture
def load(project):
    """Gives the loader's complaint about a document, or nothing."""
    project.model("silver.recent", "FROM silver.events")
    project.model("gold.daily", "SELECT at_time::DATE AS day, 1 AS events FROM silver.events")
    project.write("model.txt", one_split("hour", 12, 0, 1))

    def complaint(document):
        if "url" in document["catalog"]:
            # A mistake in the key that is read next keeps it from calling on that catalog.
            document = document | {"memory_limit": "stop here"}
        project.write("podium.yaml", yaml.safe_dump(document, sort_keys=False))
        with project.start("lineage") as process:
            said = process.communicate()[1]
        assert process.returncode in (0, 2), said
        return "" if process.returncode == 0 or "stop here" in said else said

    return complaint


def changed(document, path, value):
    document = copy.deepcopy(document)
    parent = document
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    return document


def walk(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, (*path, step))


def places():
    """Each value of the projects, once."""
    found = {}
    for document in PROJECTS:
        for path, value in walk(document):
            found.setdefault(path, (document, path, value))
    return found.values()


def listed(lead, complaint):
    found = re.search(rf"{lead}: (.*)", complaint)
    return set(found[1].split(", ")) if found else None


def test_it_is_a_schema():
    Draft7Validator.check_schema(SCHEMA)


def test_it_has_exactly_the_loaders_keys(load):
    """The loader lists a map's keys when it meets a strange one. A new key must be added to
    every_key.yaml, so that the maps below it are tried too."""
    accepted = set()
    for document, path, value in places():
        if not isinstance(value, dict):
            continue
        wrong = changed(document, (*path, STRANGER), "string")
        keys = listed("the keys are", load(wrong))
        closed = [each for each in faults(wrong) if each.validator == "additionalProperties"]
        assert keys == (set(closed[0].schema["properties"]) if closed else None), path
        accepted |= keys or set()
    assert len(accepted) > 100
    assert accepted <= {path[-1] for _, path, _ in places() if path}


def test_it_has_exactly_the_loaders_choices(load):
    compared = 0
    for document, path, value in places():
        if isinstance(value, dict | list):
            continue
        wrong = changed(document, path, STRANGER)
        complaint, found = load(wrong), faults(wrong)
        assert complaint or not found, f"only the schema refuses text at {path}"
        if choices := listed("the choices are", complaint):
            assert found, path
            enums = [each for at, each in walk(found[0].schema) if at[-1:] == ("enum",)]
            assert {str(choice) for choice in enums[0]} == choices, path
            compared += 1
    assert compared >= 10


@pytest.mark.parametrize("document", PROJECTS)
def test_both_accept_every_key(load, document):
    assert load(document) == ""
    assert_valid(document)


def test_a_variable_may_stand_for_any_value():
    for document, path, value in places():
        if not isinstance(value, dict | list):
            assert_valid(changed(document, path, "${NAME}"))


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("templates/*/podium.yaml"), *ROOT.glob("examples/*/podium.yaml")],
    ids=name_of,
)
def test_templates_and_examples_are_valid(path):
    assert_valid(yaml.safe_load(path.read_text()))


def test_what_init_infers_is_valid(project):
    project.write("in.csv", "Order ID;When;Total;Note\n1;25/12/2024;1,50 €;NA\n2;1/2/2024;NA;x\n")
    project.podium("init", "made", "--from", "in.csv")
    assert_valid(yaml.safe_load((project.folder / "made/podium.yaml").read_text()))


# Where a page's snippet belongs, by its first key.
HOMES = {
    "columns": ("silver", "events"),
    "checks": ("gold", "daily"),
    "attributes": ("features", "item"),
}


@pytest.mark.parametrize(
    "snippet",
    [
        pytest.param(snippet, id=name_of(page))
        for page in PAGES
        for snippet in blocks(page.read_text(), "yaml")
    ],
)
def test_the_manuals_snippets_are_valid(snippet):
    document = yaml.safe_load(snippet)
    if home := HOMES.get(next(iter(document))):
        document = changed(EVERY_KEY, home, EVERY_KEY[home[0]][home[1]] | document)
    # A snippet may show a few keys of a silver table.
    for table in document.get("silver", {}).values():
        if not table.keys() & {"view", "incremental"}:
            table.setdefault("from", "bronze.t")
            table.setdefault("columns", {"id": "long"})
    assert_valid(document)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("memory_limit", 2),
        ("online", "memcached://localhost"),
        ("catalog", "mysql://localhost"),
        ("spark.conf", ["a=b"]),
        ("spark.conf.name", {"a": 1}),
        ("bronze", ["events"]),
        ("bronze.Events", {"files": "a"}),
        ("bronze.events", {"format": "csv"}),
        ("bronze.events.files", []),
        ("bronze.events.http", {}),
        ("bronze.events.kafka.topic", "also"),
        ("bronze.events.skip_rows", -1),
        ("bronze.events.format", "xml"),
        ("bronze.events.format_version", 1),
        ("bronze.events.zorder", ["event_id"]),
        ("bronze.events.retain", "90 days"),
        ("bronze.events.checks", ["_offset > 0"]),
        ("bronze.events.checks.mild", {"severity": "warn"}),
        ("silver.events.columns", {}),
        ("silver.events.columns", ["id"]),
        ("silver.events.columns._id", "long"),
        ("silver.events.columns.id", "bigint"),
        ("silver.events.columns.id", "decimal"),
        ("silver.events.columns.id", {"from": "id"}),
        ("silver.events.columns.item.from", "item"),
        ("silver.events.max_quarantined", 0.05),
        ("silver.events.identity", {"user": "user_id"}),
        ("silver.events.enrich", {"from": "silver.items"}),
        ("silver.items.history", "sometimes"),
        ("silver.other", {"from": "bronze.items", "columns": {"a": "int"}, "order_by": "a"}),
        ("gold.daily.from", "silver.events"),
        ("gold.daily.incremental", True),
        ("features.item.snapshots", "hourly"),
        ("features.item.values.views", {"window": "7d"}),
        ("features.item.values.views.sum", "id"),
        ("features.item.values.latest.n", 0),
        ("ranking.home", {"item": "item"}),
        ("ranking.learned.learn", {"from": "silver.events"}),
        ("ranking.learned.explore", 2),
        ("ranking.learned.candidates", {"nearest": "item.vector"}),
        ("experiments.trial.variants", {}),
        ("ranking.a/b", {"item": "item", "score": 1}),
    ],
)
def test_both_refuse_a_bad_project(load, path, value):
    document = changed(EVERY_KEY, path.split("."), value)
    assert "podium.yaml:" in load(document)
    assert faults(document)
