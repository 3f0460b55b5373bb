"""Adapt estimators that an older scikit-learn fitted, which it does not do itself.

These are the changes from 1.7 to 1.10 that stop a classifier from predicting.
"""

import inspect
import io
from typing import Any

import numpy as np

from phenotree.storage.records import is_from_sklearn

#: One value in a skops file's `schema.json`.
type Node = dict[str, Any]


def upgrade_node(node: Node, members: dict[str, bytes]) -> None:
    """Alter what could not even be built as it stands. `members` are the skops file's arrays."""
    from sklearn._loss._loss import CyLossFunction
    from sklearn.tree._tree import NODE_DTYPE

    if node.get("__module__") == "_loss":
        node["__module__"] = CyLossFunction.__module__
    if node.get("__loader__") != "TreeNode" or "split_kind" not in NODE_DTYPE.names:
        return
    arguments = node["__reduce__"]["args"]["content"]
    if len(arguments) > 3:
        return
    # Trees have learnt to split on categories. Mark every feature and split as numeric.
    stored = node["content"]["content"]["nodes"]
    old = np.load(io.BytesIO(members[stored["file"]]), allow_pickle=False)
    new = np.zeros(len(old), NODE_DTYPE)
    for field in old.dtype.names:
        new[field] = old[field]
    new["split_kind"][old["left_child"] < 0] = -1  # A leaf.
    members[stored["file"]] = _npy(new)
    name = f"categories of {stored['file']}"
    members[name] = _npy(np.full(int(arguments[0]["content"]), -1, np.intp))
    arguments.append({key: v for key, v in stored.items() if key != "__id__"} | {"file": name})


def upgrade_estimator(value: Any) -> Any:
    """Give an estimator the options and state that its class has gained, at their defaults."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:  # Boosting keeps its trees so.
        for each in value.flat:
            upgrade_estimator(each)
    elif is_from_sklearn(value) and hasattr(value, "get_params"):
        state = vars(value)
        for name, option in inspect.signature(type(value)).parameters.items():
            if option.default is not option.empty:
                state.setdefault(name, option.default)
        if "tree_" in state:
            state.setdefault("is_categorical_", None)
        if state.get("l1_ratios", ()) is None:  # None meant a ridge penalty.
            state["l1_ratios"] = (0.0,)
        if "_fit_dtype" in state:
            state.setdefault("_fill_dtype", state["_fit_dtype"])
    return value


def _npy(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()
