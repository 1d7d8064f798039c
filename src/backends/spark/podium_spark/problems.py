"""What the driver reports to Podium instead of a result."""


class Problem(Exception):
    """Spark cannot be used."""

    status = "broken"

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause)
        self.hint = hint


class Failed(Problem):
    """A job has failed."""

    status = "failed"


class Untranslatable(Problem):
    """Spark cannot run some SQL, or would give it another meaning."""

    status = "untranslatable"
