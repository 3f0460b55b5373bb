"""What the genotype notebooks share: their inputs, and the checks made before any starts."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from phenotree.core.errors import InputError, check_choice, check_number, listing
from phenotree.core.imports import require
from phenotree.datasets.catalogue import CATALOGUE, file_of
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.reading import read_cohort
from phenotree.genotypes.quality.filters import Filters
from phenotree.genotypes.scoring.clumping import R2, WINDOW_KB
from phenotree.genotypes.simulation import simulate_study
from phenotree.genotypes.stack.model import MetaLearner
from phenotree.learning.experts.pool import choose_experts
from phenotree.learning.tuning import Folds
from phenotree.storage.archive import read_archive, write_archive
from phenotree.storage.atomic import write_text
from phenotree.storage.paths import genotype_sets
from phenotree.tables.cells import is_missing
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import as_list

if TYPE_CHECKING:
    from phenotree.report.workspace import Workspace

_SETUP, _FOLDS = "steps/setup.json", "steps/folds.phenotree"
SIMULATED = "simulated_genotypes"
_FILES = ("table", "phenotype", "covariates", "gwas", "keep")


@dataclass(frozen=True)
class Study:
    """The first notebook's parameters, from which each notebook opens the same people.

    Parameters
    ----------
    folder
        The study's results, under which simulated inputs are kept.
    table
        The genotypes, as for `read_cohort`, or a catalogued data set.
    phenotype, covariates, keep, outcomes, ignore
        As for `read_cohort`.
    validation
        A second cohort to test on: its genotypes, or a dict of table, phenotype and covariates.
    repository
        A covariate, such as a site, that divides the people.
    gwas, r2, window_kb, max_snps, effort, seed
        As for `MetaLearner`.
    filters
        Options of `Filters`.
    test_share
        The proportion of people held out.

    Examples
    --------
    >>> from pathlib import Path
    >>> import phenotree as pt
    >>> _ = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> len(pt.genotypes.Study(Path("results"), "simulated.bed").cohort)
    60
    """

    folder: Path
    table: Any
    phenotype: str | None = None
    covariates: str | None = None
    gwas: str | None = None
    keep: str | None = None
    validation: str | dict[str, str] | None = None
    outcomes: list[str] | str | None = None
    ignore: list[str] | None = None
    repository: str | None = None
    filters: dict[str, float] = field(default_factory=dict)
    r2: float = R2
    window_kb: float = WINDOW_KB
    max_snps: int | None = None
    test_share: float = 0.25
    effort: str = "standard"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.table == SIMULATED and self.repository is None:
            object.__setattr__(self, "repository", "population")
        check_number("test_share", self.test_share, 0.05, 0.5)
        if len(as_list(self.outcomes)) > 1:
            raise InputError("A genotype study has one outcome.")
        for name, given, known in (
            ("filters", self.filters, vars(Filters())),
            ("validation", self._validation, ("table", "phenotype", "covariates")),
        ):
            if not isinstance(given, dict):
                raise InputError(f"{name} must pair names with values, as in {{NAME = ...}}.")
            for key in given:
                check_choice(f"entry of {name} called", key, known)

    def save(self) -> None:
        stated = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_text(self.folder / _SETUP, json.dumps(stated, indent=2, default=str))

    @classmethod
    def from_workspace(cls, work: Workspace) -> Self:
        """Return the study that the first notebook saved."""
        return cls(work.results, **json.loads(work.need(_SETUP, "01_quality").read_bytes()))

    def save_folds(self, folds: Folds, work: Workspace) -> None:
        write_archive(self.folder / _FOLDS, folds)
        work.made(_FOLDS, "02_selection")

    def load_folds(self, work: Workspace) -> Folds:
        return read_archive(work.need(_FOLDS, "02_selection"), Folds, "a study's folds")

    @property
    def credit(self) -> str:
        return CATALOGUE[self.table].credit if str(self.table) in CATALOGUE else ""

    @property
    def mark(self) -> str:
        """Begins a caption or a finding."""
        return "Simulated data. " if self.table == SIMULATED else ""

    @cached_property
    def files(self) -> dict[str, Any]:
        """The user's files, over those of a catalogued data set. False turns one of those off."""
        stated = {name: getattr(self, name) for name in _FILES[1:]}
        stated["validation"] = self._validation or self.validation
        stated = {name: value for name, value in stated.items() if value is not None}
        if str(self.table) not in CATALOGUE:
            return {"table": self.table, **stated}
        table = self.folder / "sources/cohort" if self.table == SIMULATED else file_of(self.table)
        if self.table == SIMULATED and not table.with_name("gwas.csv").exists():
            simulate_study(table.parent, self.seed)
        return {"table": table, **_beside(table, CATALOGUE[self.table].roles), **stated}

    @cached_property
    def repositories(self) -> dict[str, GenotypeSet]:
        """The file sets in a folder, or the levels of the covariate `repository`."""
        table = self.files["table"]
        if self.repository is None and not isinstance(table, list) and Path(table).is_dir():
            paths = sorted(own[0] for own in genotype_sets(table))
            stems = [Path(re.sub(r"\.b?gz$", "", path.name)).stem for path in paths]
            if len(set(stems)) < len(stems):
                raise InputError(f"{table} holds a repository in two formats: {listing(paths)}.")
            return {
                s: self._read(self.files | {"table": p}) for s, p in zip(stems, paths, strict=True)
            }
        return self.by_repository(self._everyone)

    @property
    def cohort(self) -> GenotypeSet:
        return self._without_repository(self._everyone)

    def split(self) -> tuple[GenotypeSet, GenotypeSet]:
        return self.cohort.split(self.test_share, random_state=self.seed)

    def split_repositories(self) -> tuple[dict[str, GenotypeSet], dict[str, GenotypeSet]]:
        if len(self.repositories) < 2:
            raise InputError(
                "There must be two or more repositories: a folder of file sets, or one set with "
                "a covariate that `repository` names."
            )
        training, test = {}, {}
        for name, cohort in self.repositories.items():
            try:
                training[name], test[name] = cohort.split(self.test_share, random_state=self.seed)
            except InputError as error:
                raise InputError(f"In the repository {name!r}: {error}") from error
        return training, test

    def by_repository(self, people: GenotypeSet) -> dict[str, GenotypeSet]:
        if self.repository is None:
            return {"everyone": people}
        table = self._everyone.covariates
        names = table[find_column(table, self.repository)].loc[people.people.index]
        names = names.astype(object).mask(is_missing(names), "not stated").astype("str")
        people = self._without_repository(people)
        return {name: people.take(rows) for name, rows in names.groupby(names).indices.items()}

    def validation_cohort(self) -> GenotypeSet | None:
        if not (files := self.files.get("validation")):
            return None
        shared = {"covariates": self.files.get("covariates")}
        second = replace(self, ignore=None)._read(shared | files).labelled()
        # Ids such as 1, 2, 3 recur between cohorts, but then the status agrees only by chance.
        both = second.people.merge(self.cohort.people.dropna(), on=["fid", "iid"])
        if len(both) >= 10 and (both["status_x"] == both["status_y"]).all():
            raise InputError(
                f"{len(both):,} of the {len(second):,} people of the second cohort are also in the "
                "first."
            )
        return second

    def options(self) -> dict[str, Any]:
        """Return the options of a `RiskModel`."""
        plain = {name: getattr(self, name) for name in ("r2", "window_kb", "max_snps", "effort")}
        gwas, filters = self.files.get("gwas") or None, Filters(**self.filters)
        return plain | {"gwas": gwas, "filters": filters, "random_state": self.seed}

    @property
    def _validation(self) -> dict[str, str]:
        return (
            {"table": self.validation}
            if isinstance(self.validation, str)
            else self.validation or {}
        )

    @cached_property
    def _everyone(self) -> GenotypeSet:
        return self._read(self.files)

    def _read(self, files: Mapping[str, Any]) -> GenotypeSet:
        return read_cohort(
            files["table"],
            files.get("phenotype") or None,
            files.get("covariates") or None,
            outcome=next(map(str, as_list(self.outcomes)), None),
            ignore=self.ignore,
            keep=files.get("keep") or None,
        )

    def _without_repository(self, people: GenotypeSet) -> GenotypeSet:
        """A new cohort belongs to none of the repositories, so no model may need to know."""
        if self.repository is None:
            return people
        column = find_column(self._everyone.covariates, self.repository)
        return people.with_covariates([name for name in people.covariates if name != column])


def check(parameters: Mapping[str, Any]) -> None:
    """Refuse what the notebooks would refuse, short of fitting anything."""
    require("bed_reader")
    choose_experts(parameters.get("experts"))
    known = {each.name for each in fields(Study)} & parameters.keys()
    setup = Study(Path(), **{name: parameters[name] for name in known})
    if setup.table == SIMULATED:
        return
    if "share" in parameters:
        for cohort in setup.split_repositories()[0].values():
            cohort.with_covariates(parameters["share"])
            MetaLearner(**setup.options()).snp_selector(cohort)
    if "validation" in parameters:
        MetaLearner(**setup.options()).snp_selector(setup.split()[0])
        setup.validation_cohort()


def _beside(path: Path, names: Any) -> Any:
    if isinstance(names, dict):
        return {role: _beside(path, name) for role, name in names.items()}
    return path.with_name(names)
