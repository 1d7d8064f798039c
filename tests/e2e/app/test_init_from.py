from support.podium import Project


def test_a_corrected_export_replaces_the_earlier_rows(project):
    project.write("o.csv", "order_id,quantity\n1,10\n2,20\n")
    project.podium("init", "new", "--from", "o.csv")
    new = Project(project.folder / "new")
    new.run()
    new.write("landing/o/o.csv", "order_id,quantity\n1,99\n2,20\n")
    new.run()
    assert new.rows("FROM silver.o ORDER BY 1") == [(1, 99), (2, 20)]
