import pytest

ORPHANS = "parent IN (SELECT id FROM silver.parents)"


@pytest.fixture
def family(project):
    project.configure(f"""
        bronze: {{p: {{files: landing/p/*}}, c: {{files: landing/c/*}}}}
        silver:
          parents:
            from: bronze.p
            key: id
            order_by: _arrival
            deleted_when: gone
            columns: {{id: long, gone: boolean}}
          children:
            from: bronze.c
            columns: {{parent: long}}
            checks: {{known: "{ORPHANS}"}}
    """)
    project.model("gold.after", "SELECT count(*) AS n FROM silver.parents, silver.children")
    project.land("p/1.jsonl", [{"id": 1}, {"id": 2}])
    project.land("c/1.jsonl", [{"parent": 1}, {"parent": 2}])
    project.run()
    project.land("p/2.jsonl", [{"id": 1, "gone": True}])
    return project


def test_a_deleted_parent_is_published_and_the_childs_check_says_so(family):
    result = family.run(code=3)
    assert "against the published silver.parents: this table's rows are already" in result.stderr
    assert "nothing was published" not in result.stderr
    assert (family.count("silver.parents"), family.column("FROM gold.after")) == (1, [4])

    family.land("c/2.jsonl", [{"parent": 2}])
    assert "this table's new rows wait" in family.run(code=3).stderr
    assert family.count("silver.children") == 2


def test_accepting_one_orphan_excuses_no_later_one(family):
    family.run("--accept", "silver.children")
    family.land("p/3.jsonl", [{"id": 3}])
    family.run()
    family.land("p/4.jsonl", [{"id": 2, "gone": True}])
    [check] = family.run(code=3).tables["silver.children"]["checks"]
    assert [row["parent"] for row in check["samples"]] == [2]
