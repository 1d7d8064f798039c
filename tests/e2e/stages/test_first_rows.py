"""The rows at the top of a table are its titles, its header or data, and no data is lost."""

from support.shop import silver_project

HEADERLESS = "ada,2026-05-01,3\ngrace,2026-05-02,4\n"


def test_a_summary_above_a_statement_is_no_table(project):
    silver_project(project, "columns: {account: long, amount: long}")
    project.write(
        "landing/t/a.csv", "Account,Currency\n7,EUR\n\nAmount,Currency,Account\n5,EUR,7\n"
    )
    project.run()
    assert project.column("SELECT amount FROM silver.t") == [5]
    assert project.count("bronze.t") == 1


def test_a_first_row_with_a_date_above_a_date_is_no_header(project):
    silver_project(project, "columns: {name: string}")
    project.write("landing/t/a.csv", HEADERLESS)
    assert "looks like data" in project.podium("run", code=1).stderr
    project.edit("podium.yaml", "landing/t/*,", "landing/t/*, columns: [name, day, n],")
    project.run()
    assert project.column("SELECT name FROM silver.t ORDER BY 1") == ["ada", "grace"]


def test_init_keeps_such_a_row(project):
    project.podium("init", "--from", project.write("visits.csv", HEADERLESS))
    project.run()
    assert project.column("SELECT column1 FROM silver.visits ORDER BY 1") == ["ada", "grace"]


def test_dates_may_name_columns(project):
    silver_project(project, "columns: {name: string}")
    project.write("landing/t/a.csv", "name,2026-05-01,2026-05-02\nada,-3,4\n")
    project.run()
    assert project.column("SELECT name FROM silver.t") == ["ada"]
