"""Causal graphs that can be sampled, intervened on, and changed into another population.

Every node draws all individuals at once, from a random stream of its own. With one seed, two
graphs therefore differ only downstream of the nodes in which they differ.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number, listing, unknown_name
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream

#: A number, a table keyed by the parents' values, or a function of the parents' arrays.
type Chance = float | Mapping[Any, float] | Callable[..., Any]
_MOST_CANDIDATES = 1_000_000


class Node:
    """A variable drawn by `function(rng, count, *parents)`, with an entry for each individual.

    Parameters
    ----------
    function
        Takes a generator, the number of individuals, and an array for each parent.
    *parents
        Names of other nodes.

    Examples
    --------
    >>> import phenotree as pt
    >>> age = pt.causal.Node(lambda rng, count: rng.normal(60, 10, count))
    >>> pt.causal.CausalGraph(age=age).sample(4)["age"].shape
    (4,)
    """

    def __init__(self, function: Callable[..., Any], *parents: str) -> None:
        self.function, self.parents = function, parents


class Bernoulli(Node):
    """A yes/no variable.

    Parameters
    ----------
    chance
        A probability, a table of them keyed by the parents' values, or a function of the parents'
        arrays.
    *parents
        Names of other nodes.
    exact
        Meet each proportion to the nearest individual, and not by independent draws.

    Examples
    --------
    >>> import phenotree as pt
    >>> graph = pt.causal.CausalGraph(smoker=pt.causal.Bernoulli(0.25, exact=True))
    >>> int(graph.sample(100)["smoker"].sum())
    25
    """

    def __init__(self, chance: Chance, *parents: str, exact: bool = False) -> None:
        if isinstance(chance, Mapping):
            for key, value in chance.items():
                check_number(f"The probability for {listing(parents)} = {key}", value, 0, 1)
            if not parents:
                raise InputError("A table of probabilities needs the parents that it is keyed by.")
        elif not callable(chance):
            check_number("A probability", chance, 0, 1)
        super().__init__(partial(_exact_proportions if exact else _coin_flips, chance), *parents)


class Selection(Bernoulli):
    """Whether an individual enters the cohort. Drawing goes on until enough have.

    Parameters
    ----------
    chance, *parents, exact
        As for `Bernoulli`.

    Examples
    --------
    >>> import phenotree as pt
    >>> referred = pt.causal.Selection({True: 1, False: 0}, "ill")
    >>> clinic = pt.causal.CausalGraph(ill=pt.causal.Bernoulli(0.1), referred=referred)
    >>> bool(clinic.sample(20)["ill"].all())
    True
    """


class Balance(Node):
    """A selection that recruits as many with a yes/no parent as without it.

    Parameters
    ----------
    parent
        The name of the yes/no node.

    Examples
    --------
    >>> import phenotree as pt
    >>> study = pt.causal.CausalGraph(ill=pt.causal.Bernoulli(0.1), kept=pt.causal.Balance("ill"))
    >>> int(study.sample(20)["ill"].sum())
    10
    """

    def __init__(self, parent: str) -> None:
        super().__init__(_as_flags, parent)


class CausalGraph:
    """Named nodes, each a function of its parents. A graph never changes once made.

    Parameters
    ----------
    **nodes
        Each a `Node`, `Bernoulli`, `Selection` or `Balance`, in any order.

    Examples
    --------
    >>> import phenotree as pt
    >>> ill = pt.causal.Bernoulli({True: 1, False: 0}, "smoker")
    >>> graph = pt.causal.CausalGraph(smoker=pt.causal.Bernoulli(0.5), ill=ill)
    >>> graph.do(smoker=False).sample(3)["ill"].tolist()
    [False, False, False]
    """

    def __init__(self, **nodes: Node) -> None:
        for name, node in nodes.items():
            if not isinstance(node, Node):
                raise InputError(
                    f"{name!r} must be a Node, Bernoulli, Selection or Balance, not {node!r}."
                )
            for parent in node.parents:
                if parent not in nodes:
                    raise unknown_name(f"node, as a parent of {name!r}, called", parent, nodes)
                if isinstance(nodes[parent], Selection | Balance):
                    raise InputError(f"The selection {parent!r} cannot be a parent of {name!r}.")
        parents = {name: node.parents for name, node in nodes.items()}
        try:
            #: In an order that puts parents first.
            self.nodes = {name: nodes[name] for name in TopologicalSorter(parents).static_order()}
        except CycleError as error:
            raise InputError(f"The graph has a cycle: {' → '.join(error.args[1])}.") from None
        if len(balances := self._named(Balance)) > 1:
            raise InputError(f"A cohort can be balanced on one node only, not {listing(balances)}.")

    @property
    def selections(self) -> list[str]:
        return [*self._named(Selection), *self._named(Balance)]

    def replace(self, **nodes: Node) -> Self:
        """Return the graph of another population, in which these nodes work differently."""
        for name in nodes:
            check_choice("node", name, self.nodes)
        return type(self)(**(self.nodes | nodes))

    def do(self, **values: Hashable) -> Self:
        """Intervene: cut each node off from its parents, and give everyone the value."""
        if selections := set(values) & set(self.selections):
            raise InputError(f"{listing(selections)} is a selection. Drop it with `without`.")
        return self.replace(**{name: Node(partial(_constant, v)) for name, v in values.items()})

    def without(self, *names: str) -> Self:
        """Return the graph less some nodes that have no children, such as a selection."""
        for name in names:
            check_choice("node", name, self.nodes)
        return type(self)(**{name: node for name, node in self.nodes.items() if name not in names})

    def sample(self, count: int, *, random_state: int | None = 0) -> dict[str, Any]:
        """Draw a cohort of `count` individuals, and return the values of each node."""
        check_number("The size of a cohort", count, 1, whole=True)
        values = self._recruit(count, random_state) if self.selections else {}
        rest = [name for name in self.nodes if name not in [*values, *self.selections]]
        return self._draw(rest, count, random_state, values)

    def _recruit(self, count: int, seed: int | None) -> dict[str, Any]:
        """Draw only what the selections depend on, so that nobody rejected is costly."""
        needed = set(self.selections)
        for name in reversed(self.nodes):
            needed.update(self.nodes[name].parents if name in needed else ())
        candidates, most = 2 * count, max(_MOST_CANDIDATES, 20 * count)
        while True:
            values = self._draw([n for n in self.nodes if n in needed], candidates, seed, {})
            is_kept = np.ones(candidates, dtype=bool)
            for name in self._named(Selection):
                is_kept &= values.pop(name)
            quotas = [(is_kept, count)]
            for name in self._named(Balance):
                side = values.pop(name)
                quotas = [(is_kept & side, count // 2), (is_kept & ~side, count - count // 2)]
            rng = stream(seed, "recruiting")
            pools = [sample_rows(np.flatnonzero(pool), quota, rng) for pool, quota in quotas]
            if len(rows := rng.permutation(np.concatenate(pools))) == count:
                return {name: column[rows] for name, column in values.items()}
            if candidates == most:
                kept = f"only {len(rows):,} of the {count:,} needed" if len(rows) else "nobody"
                raise InputError(
                    f"The selection {listing(self.selections)} keeps {kept} among {most:,} "
                    "candidates. Raise its probabilities, or those of whom it looks for."
                )
            candidates = min(4 * candidates, most)

    def _draw(
        self, names: Iterable[str], count: int, seed: int | None, known: Mapping[str, Any]
    ) -> dict[str, Any]:
        values = dict(known)
        for name in names:
            node, rng = self.nodes[name], stream(seed, f"node {name}")
            try:
                drawn = node.function(rng, count, *(values[parent] for parent in node.parents))
            except InputError as error:
                raise InputError(f"In the node {name!r}: {error}") from error
            if not hasattr(drawn, "__len__") or len(drawn) != count:
                raise InputError(f"The node {name!r} must give one entry for each of {count:,}.")
            values[name] = np.asarray(drawn) if isinstance(drawn, list | pd.Series) else drawn
        return values

    def _named(self, kind: type) -> list[str]:
        return [name for name, node in self.nodes.items() if isinstance(node, kind)]


def _chances(chance: Chance, count: int, parents: tuple[np.ndarray, ...]) -> np.ndarray:
    if isinstance(chance, Mapping):
        chances = np.full(count, np.nan)
        for key, value in chance.items():
            levels = key if isinstance(key, tuple) else (key,)
            if len(levels) != len(parents):
                raise InputError(f"The key {key!r} must give a value for each parent.")
            matches = [parent == level for parent, level in zip(parents, levels, strict=True)]
            chances[np.all(matches, axis=0)] = value
        if np.isnan(chances).any():
            row = np.isnan(chances).argmax()
            raise InputError(f"There is no probability for {listing(p[row] for p in parents)}.")
        return chances
    chances = np.broadcast_to(chance(*parents) if callable(chance) else chance, count)
    for extreme in (chances.min(), chances.max()):
        check_number("A probability", float(extreme), 0, 1)
    return chances


def _coin_flips(chance: Chance, rng: np.random.Generator, count: int, *parents: Any) -> np.ndarray:
    return rng.random(count) < _chances(chance, count, parents)


def _exact_proportions(
    chance: Chance, rng: np.random.Generator, count: int, *parents: Any
) -> np.ndarray:
    """Take systematic samples, in random order within each combination of the parents."""
    chances, flags = _chances(chance, count, parents), np.empty(count, dtype=bool)
    order = np.lexsort([rng.random(count), *parents])
    flags[order] = np.diff(np.floor(np.cumsum(chances[order]) + rng.random()), prepend=0) > 0
    return flags


def _as_flags(rng: np.random.Generator, count: int, parent: np.ndarray) -> np.ndarray:
    if not np.isin(parent, [0, 1]).all():
        raise InputError("Only a yes/no parent can be balanced.")
    return parent == 1


def _constant(value: Hashable, rng: np.random.Generator, count: int) -> np.ndarray:
    return np.full(count, value)
