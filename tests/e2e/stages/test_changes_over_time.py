from support.shop import deliver, silver_project


def test_a_new_column_is_filled_for_history(project):
    """Bronze has the field, so rows from before the edit get it too."""
    silver_project(project, "key: id, columns: {id: long}")
    deliver(project, {"id": 1, "brand": "a"})
    deliver(project, {"id": 2, "brand": "b"})
    project.edit("podium.yaml", "{id: long}", "{id: string, brand: string}")
    report = deliver(project, {"id": 3}).tables["silver.t"]
    assert (report["action"], report["reason"]) == ("rebuild", "its definition changed")
    assert project.rows("FROM silver.t ORDER BY id") == [("1", "a"), ("2", "b"), ("3", None)]


def test_a_loosened_rule_releases_quarantined_rows(project):
    silver_project(project, "columns: {n: long}, expect: {small: n < 5}")
    deliver(project, {"n": 1}, {"n": 7}, {"n": 70})
    project.edit("podium.yaml", "n < 5", "n < 50")
    project.run()
    assert project.column("FROM silver.t ORDER BY n") == [1, 7]
    assert project.count("quarantine.t") == 1


def test_settings_that_change_no_row_replay_nothing(project):
    silver_project(project, "key: id, columns: {id: long, c: string}")
    project.model("gold.g", "FROM silver.t")
    deliver(project, {"id": 1, "c": "a"})
    project.edit(
        "podium.yaml", "key: id,", "key: id, partition: [c], owner: ops, compression: snappy,"
    )
    project.edit("podium.yaml", "c: string", "c: {type: string, description: a code}")
    assert {table["action"] for table in project.run().tables.values()} == {"none"}
    described = project.report("describe", "silver.t")
    assert (described["partition"], described["owner"]) == (["c"], "ops")
    assert described["columns"][1]["description"] == "a code"
    assert deliver(project, {"id": 1}, {"id": 2, "c": "b"}).tables["silver.t"]["action"] == "update"
    assert project.rows("FROM silver.t ORDER BY id") == [(1, "a"), (2, "b")]


def test_a_changed_type_is_cast_or_quarantined(project):
    silver_project(project, "columns: {n: long, s: string}")
    deliver(project, {"n": "12", "s": 1.10}, {"n": {"value": 1}}, {"s": ["a"]})
    assert project.rows("FROM silver.t") == [(12, "1.1")]
    assert project.column("SELECT rule FROM quarantine.t ORDER BY _offset") == ["cast:n", "cast:s"]


def test_a_new_field_is_reported_once(project):
    silver_project(project, "columns: {id: long}, ignore_fields: [context]")
    assert deliver(project, {"id": 1, "context": {"a": 1}}).tables["silver.t"]["notes"] == []
    assert "1 new field: more.brand" in deliver(project, {"id": 2, "more": {"brand": "b"}}).stderr
    assert "brand" not in deliver(project, {"id": 3, "more": {"brand": "b"}}).stderr
    assert project.report("describe", "silver.t")["unread_fields"] == ["more.brand"]


def test_a_new_field_is_added_and_widened_as_a_rebuild_would(project):
    silver_project(project, "key: id, columns: {id: long}, on_new_field: add")
    deliver(project, {"id": 1})
    project.model("gold.sizes", "SELECT max(box_size) AS size FROM silver.t")
    deliver(project, {"id": 2, "box": {"Size": 3}, "ID": True})
    assert project.sql("FROM silver.t WHERE id = 2") == [{"id": 2, "id_2": True, "box_size": 3}]
    assert deliver(project, {"id": 3, "box": {"Size": 4}}).tables["silver.t"]["action"] == "update"
    deliver(project, {"id": 4, "box": {"Size": "XL"}})
    assert project.column("SELECT box_size FROM silver.t ORDER BY id") == [None, "3", "4", "XL"]
    assert project.column("FROM gold.sizes") == ["XL"]
    assert project.report("verify")["ok"]


def test_a_new_field_is_refused_until_it_is_declared(project):
    silver_project(project, "columns: {id: long}, on_new_field: fail")
    deliver(project, {"id": 1})
    assert (
        "refuses 1 new field in bronze.t: brand"
        in deliver(project, {"id": 2, "brand": "b"}, code=3).stderr
    )
    assert (project.count("bronze.t"), project.count("silver.t")) == (2, 1)
    project.edit("podium.yaml", "{id: long}", "{id: long, brand: string}")
    project.run()
    assert project.rows("FROM silver.t ORDER BY id") == [(1, None), (2, "b")]


def test_exclude_undoes_a_bad_load_and_bronze_keeps_it(project):
    silver_project(project, "key: id, columns: {id: long, n: long}")
    deliver(project, {"id": 1, "n": -1})
    deliver(project, {"id": 1, "n": 1}, {"id": 2, "n": 2})
    deliver(project, {"id": 3, "n": -3}, "broken")
    project.edit("podium.yaml", "landing/t/*,", "landing/t/*, exclude: [landing/t/001.jsonl, 3]")
    project.run()
    assert project.rows("FROM silver.t ORDER BY id") == [(1, 1), (2, 2)]
    assert (project.count("bronze.t"), project.count("quarantine.t")) == (5, 0)
    assert [record["fate"] for record in project.report("trace", "silver.t", 1)["records"]] == [
        "excluded",
        "kept",
    ]
    assert project.report("verify")["ok"]


def test_a_dry_run_shows_the_plan_and_writes_nothing(project):
    def plan():
        return {name: table["action"] for name, table in project.run("--dry-run").tables.items()}

    silver_project(project, "columns: {id: long}")
    project.model("gold.g", "FROM silver.t")
    project.land("t/a.jsonl", [{"id": 1}])
    assert set(plan().values()) == {"create"}
    assert sorted(path.name for path in project.folder.iterdir()) == [
        "landing",
        "models",
        "podium.yaml",
    ]

    project.run()
    before = project.lake_files()
    assert set(plan().values()) == {"none"}
    project.land("t/b.jsonl", [{"id": 2}])
    assert plan() == {"bronze.t": "update", "silver.t": "update", "gold.g": "update"}
    project.edit("podium.yaml", "long", "int")
    assert "its definition changed" in project.podium("run", "--dry-run").stdout
    assert project.lake_files() == before


def test_a_later_field_does_not_take_an_added_column_away(project):
    silver_project(project, "columns: {id: long}, on_new_field: add")
    deliver(project, {"id": 1, "a_b": "mine"})
    deliver(project, {"id": 2, "a": {"b": 7}})
    assert project.sql("FROM silver.t ORDER BY id") == [
        {"id": 1, "a_b": "mine"},
        {"id": 2, "a_b": "7"},
    ]


def test_a_column_that_matches_no_field_is_named(project):
    silver_project(project, "columns: {id: long, user_id: string}")
    notes = deliver(project, {"id": 1, "userId": "u"}).stderr
    assert "`user_id` is null in every row read; for its `from`, did you mean `userId`?" in notes


def test_a_field_that_stops_coming_is_named(project):
    silver_project(project, "columns: {id: long, price: {type: long, from: cost}, coupon: string}")
    deliver(project, {"id": 0, "cost": 1, "coupon": "c"}, *[{"id": 1, "cost": 1}] * 99)
    assert "is null" not in deliver(project, *[{"id": 2, "cost": 1}] * 10).stderr
    assert "is null" not in deliver(project, {"id": 3}).stderr

    notes = deliver(project, *[{"id": 4}] * 10).stderr
    assert "`price` is null in every row read, unlike the earlier ones" in notes
    assert "does the source still send `cost`?" in notes
    assert "coupon" not in notes
