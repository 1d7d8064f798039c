"""Files whose encoding release 0.1.0 guessed. store_guessed_text.py shows what they hold."""

import gzip
import tarfile

import pytest
from store_guessed_text import ARCHIVE

REPAIRED = ["Brno", "Poznań", "Kraków", "Łódź", "Płock", "Plzeň", "Šťáhlavy", "Toruń"]


@pytest.fixture
def old(project):
    """Unpacking touches every file."""
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(project.folder, filter="data")
    return project


def set_encoding(project):
    project.edit("podium.yaml", "landing/t/*,", "landing/t/*, encoding: windows-1250,")


def cities(project):
    return project.column("SELECT city FROM silver.t ORDER BY id")


def test_they_are_not_read_again_and_the_setting_repairs_their_letters(old):
    assert old.run().tables["bronze.t"]["action"] == "none"
    assert "£ódŸ" in cities(old)
    set_encoding(old)
    old.run()
    assert cities(old) == REPAIRED
    assert old.count("bronze.t") == len(REPAIRED)
    old.podium("verify")


def test_they_may_have_grown_or_been_packed_meanwhile(old):
    for name, row in [("wrong.csv", "7,Łomża\n"), ("mixed.csv", "8,Třebíč,3\n")]:
        with open(old.folder / "landing/t" / name, "ab") as file:
            file.write(row.encode("cp1250"))
    wide = old.folder / "landing/t/wide.csv"
    old.write("landing/t/wide.csv.gz", gzip.compress(wide.read_bytes()))
    wide.unlink()
    set_encoding(old)
    old.run()
    assert cities(old) == [*REPAIRED, "Łomża", "Třebíč"]
