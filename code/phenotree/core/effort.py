"""The three levels of effort that every study offers."""

from enum import StrEnum

from phenotree.core.errors import check_choice


class Effort(StrEnum):
    quick = "quick"
    standard = "standard"
    full = "full"


def for_effort[Setting](
    effort: str, *, quick: Setting, standard: Setting, full: Setting
) -> Setting:
    settings = {"quick": quick, "standard": standard, "full": full}
    check_choice("effort", effort, settings)
    return settings[effort]
