"""Where a study's files go."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """The folders of one study.

    Parameters
    ----------
    out
        The folder under which every study writes.
    study
        The study's name.

    Examples
    --------
    >>> Layout("out", "diabetes").figures.as_posix()
    'out/figures/diabetes'
    """

    out: str | Path
    study: str

    @property
    def results(self) -> Path:
        return Path(self.out, "data", "derived", self.study)

    @property
    def figures(self) -> Path:
        return Path(self.out, "figures", self.study)

    @property
    def reports(self) -> Path:
        return Path(self.out, "reports", self.study)

    @property
    def scratch(self) -> Path:
        """Holds unfinished work that an interrupted run can pick up. It is never published."""
        return Path(self.out, "data", "derived", ".scratch", self.study)
