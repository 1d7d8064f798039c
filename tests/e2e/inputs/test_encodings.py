"""A file is UTF-8 unless its byte order mark or the source's `encoding` says otherwise."""

import pytest
from support.podium import Project
from support.shop import silver_project

CITIES = "id,city\n1,Łódź\n2,Radom\n"


@pytest.fixture
def cities(project):
    return silver_project(project, "columns: {id: long, city: string}")


def set_encoding(project, name):
    project.edit("podium.yaml", "landing/t/*,", f"landing/t/*, encoding: {name},")


def loaded(project):
    return project.column("SELECT city FROM silver.t ORDER BY id")


def test_text_in_a_code_page_waits_for_the_setting_and_then_loads_once(cities):
    table = cities.write("landing/t/a.csv", CITIES.encode("cp1250"))
    gone = cities.write("landing/t/b.jsonl", '{"id": 3, "city": "Płock"}\n'.encode("cp1250"))
    cities.write("landing/t/c.csv", "id,city\n4,Kraków\n")
    assert "`encoding`" in cities.run().stderr
    assert loaded(cities) == ["Radom", "Kraków"]

    gone.unlink()
    set_encoding(cities, "windows-1250")
    cities.run()
    table.touch()
    (cities.folder / "landing/t/c.csv").touch()
    assert cities.run().tables["silver.t"]["action"] == "none"
    assert loaded(cities) == ["Łódź", "Radom", "Płock", "Kraków"]
    assert (cities.count("bronze.t"), cities.count("quarantine.t")) == (4, 0)
    assert cities.report("verify")["ok"]


@pytest.mark.parametrize(
    ("text", "encoding"), [(CITIES.replace("id,", "ID ź,"), "cp1250"), (CITIES, "utf-16be")]
)
def test_a_file_whose_header_is_not_valid_is_left_until_then(cities, text, encoding):
    cities.write("landing/t/a.csv", text.encode(encoding))
    assert "`encoding`" in cities.run(code=1).stderr
    assert cities.count("bronze.t") == 0
    set_encoding(cities, encoding)
    cities.run()
    assert sorted(loaded(cities)) == ["Radom", "Łódź"]


def test_a_wrong_code_page_is_put_right_without_undoing_later_rows(project):
    settings = "key: id, order_by: _arrival, columns: {id: long, city: string}"
    silver_project(project, settings, "encoding: windows-1252")
    project.write("landing/t/a.csv", "id,city\n1,Łódź\n2,Płock\n".encode("cp1250"))
    gone = project.write("landing/t/b.csv", "id,city\n3,Gdańsk\n".encode("cp1250"))
    project.run()
    gone.unlink()
    project.write("landing/t/c.csv", "id,city\n2,Radom\n")
    project.run()
    project.edit("podium.yaml", "1252", "1250")
    project.run()
    assert loaded(project) == ["Łódź", "Radom", "Gdańsk"]


@pytest.mark.parametrize(
    ("invalid", "valid"), [(["Plzeň", "Děčín"], ["TĚŠ"]), (["Plzeň"], ["Köln", "Nîmes"])]
)
def test_valid_records_follow_the_setting_only_where_most_were_invalid(cities, invalid, valid):
    def rows(names, encoding):
        return "".join(f"1,{name}\n" for name in names).encode(encoding)

    by_chance = len(valid) < len(invalid)
    content = rows(invalid, "cp1250") + rows(valid, "cp1250" if by_chance else "utf-8")
    cities.write("landing/t/a.csv", b"id,city\n" + content)
    cities.run()
    set_encoding(cities, "cp1250")
    cities.run()
    assert sorted(loaded(cities)) == sorted(invalid + valid)


def test_init_asks_for_the_encoding_and_takes_it(project):
    project.write("cities.csv", "id,city\n1,Łódź\n".encode("cp1250"))
    refusal = project.podium("init", "new", "--from", "cities.csv", code=1)
    assert "--encoding" in refusal.stderr
    project.podium("init", "new", "--from", "cities.csv", "--encoding", "cp1250")
    new = Project(project.folder / "new")
    new.run()
    assert new.column("SELECT city FROM silver.cities") == ["Łódź"]
