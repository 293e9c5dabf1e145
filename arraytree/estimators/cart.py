"""CART."""

from typing import Any

from arraytree.estimators.base import TreeClassifier
from arraytree.estimators.parameters import cart_policy
from arraytree.grow.grower import Policy
from arraytree.grow.stages import Training


class DecisionTreeClassifier(TreeClassifier):
    """An exact CART classifier: every threshold is considered, and categories split into two subsets.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "misclassification", "gain_ratio"}
        The impurity to reduce. "log_loss" is another name for "entropy". "gain_ratio" takes each column's best split
        by entropy, and among the columns of at least average gain, the one with the best gain ratio.
    categorical_split : {"subset", "multiway"}
        Two subsets of a categorical column's levels, or one branch for each level.
    max_intervals : int
        The most ranges that a numeric column splits into at one node. Each cut after the first must pass an MDL test.
    max_depth : int or None
        The most splits between the root and a leaf.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that splits, and in each branch. A float is a share of all rows.
    min_weight_fraction_leaf : float
        The least share of the total weight in each branch.
    min_impurity_decrease : float
        The least gain of a split, times its node's share of the total weight.
    min_purity : float
        A node whose largest class has at least this share of its weight is a leaf.
    class_weight : dict, "balanced" or None
        A factor on the weight of each class's rows.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
        The columns to split by subsets. "from_dtype" takes text and categorical columns.
    random_state : any
        Has no effect: nothing is drawn at random, and ties go to the first column.
    backend : str or None
    n_jobs : int or None
        As in `arraytree.set_config`, whose settings apply when these are None.

    Attributes
    ----------
    tree_ : arraytree.tree.nodes.Tree
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_

    Examples
    --------
    >>> rows = [["sun", 30], ["rain", 18], ["sun", 12], ["rain", None]]
    >>> model = DecisionTreeClassifier().fit(rows, ["out", "in", "out", "in"])
    >>> model.predict([["sun", None]]).tolist()
    ['out']
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        categorical_split: str = "subset",
        max_intervals: int = 2,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        min_purity: float = 1.0,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        backend: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.categorical_split = categorical_split
        self.max_intervals = max_intervals
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.min_purity = min_purity
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.backend = backend
        self.n_jobs = n_jobs

    def _policy(self, training: Training) -> Policy:
        return cart_policy(self, training.table.n_rows)
