"""Makes guessed_text.tar.xz: files whose encoding release 0.1.0 guessed, and its lake of them.

PODIUM=/path/to/release/0.1.0 PYTHONPATH=tests python tests/release/store_guessed_text.py
"""

import tarfile
import tempfile
from pathlib import Path

from support.podium import Project
from support.shop import silver_project

ARCHIVE = Path(__file__).with_name("guessed_text.tar.xz")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = silver_project(Project(folder), "columns: {id: long, city: string}")
        project.write("landing/t/plain.csv", "id,city\n0,Poznań\n")
        project.run()
        for name, text, encoding in [
            ("plain.csv", "id,city\n1,Kraków\n", "utf-8"),
            ("wrong.csv", "id,city\n2,Łódź\n", "cp1250"),
            ("gone.csv", "id,city\n3,Płock\n", "cp1250"),
            # It quarantined the second row, which has a byte that Windows-1252 lacks.
            ("mixed.csv", "id,city,kód\n4,Plzeň,1\n5,Šťáhlavy,2\n", "cp1250"),
            # It took the upper table for titles.
            ("titled.csv", "n,m\n1,2\n3,4\n\nid,city,x\n-1,Brno,0\n", "utf-8"),
            ("wide.csv", "id,city\n6,Toruń\n", "utf-16-le"),
        ]:
            project.write(f"landing/t/{name}", text.encode(encoding))
        project.run()
        (project.folder / "landing/t/gone.csv").unlink()
        with tarfile.open(ARCHIVE, "w:xz") as tar:
            for name in ("podium.yaml", "landing", "lake"):
                tar.add(project.folder / name, name)


if __name__ == "__main__":
    main()
