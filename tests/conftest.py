import pytest

pytest.register_assert_rewrite("support")

from support.podium import Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
