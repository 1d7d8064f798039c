"""The snippets of docs/engines.md run as written."""

import re

from support.podium import NOW, ROOT


def test_each_snippet_counts_the_purchases(project, spark_session, monkeypatch, capsys):
    project.podium("init", "--template", "shop", "--events", 2000, "--now", NOW)
    project.run()
    purchases = project.count("silver.events WHERE event_type = 'purchase'")
    assert purchases > 0

    monkeypatch.chdir(project.folder)
    names = {"spark": spark_session.newSession()}
    page = (ROOT / "docs" / "engines.md").read_text()
    for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(snippet, names)
    assert capsys.readouterr().out.split() == [str(purchases)] * 3
