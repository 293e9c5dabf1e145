"""Checks a fitted CART tree against every possible split, in plain Python that shares no code with the library."""

import math
from itertools import combinations

EPS = 1e-11


def impurity(counts, criterion):
    shares = [count / sum(counts) for count in counts if count]
    if criterion == "gini":
        return 1 - sum(p * p for p in shares)
    if criterion == "entropy":
        return -sum(p * math.log2(p) for p in shares)
    return 1 - max(shares)


class Problem:
    """`columns` are lists in which None is missing; categorical ones hold strings."""

    def __init__(self, columns, y, weight, params):
        self.columns, self.y, self.params = columns, y, params
        self.weight = [1.0] * len(y) if weight is None else [float(w) for w in weight]
        self.rows = [row for row in range(len(y)) if self.weight[row] > 0]
        self.classes = sorted(set(y))
        self.criterion = params.get("criterion", "gini")

    def counts(self, rows):
        return [sum(self.weight[row] for row in rows if self.y[row] == label) for label in self.classes]

    def gain(self, groups, criterion):
        children = [self.counts(group) for group in groups]
        parent = [sum(counts) for counts in zip(*children, strict=True)]
        after = sum(sum(child) * impurity(child, criterion) for child in children) / sum(parent)
        return impurity(parent, criterion) - after

    def is_allowed(self, groups):
        least = self.params.get("min_weight_fraction_leaf", 0) * sum(self.weight) * (1 - EPS)
        return all(len(g) >= self.params.get("min_samples_leaf", 1) and sum(self.counts(g)) >= least for g in groups)

    def candidates(self, rows):
        """(feature, left rows) for each split, in the order that breaks ties."""
        for feature, column in enumerate(self.columns):
            values = sorted({column[row] for row in rows} - {None})
            missing = [None] if any(column[row] is None for row in rows) else []
            if any(isinstance(value, str) for value in column):
                first, *others = values + missing
                lefts = [{first, *more} for size in range(len(others)) for more in combinations(others, size)]
            else:
                lefts = [{*values[:i], *extra} for i in range(1, len(values) + 1) for extra in ([], missing)]
            for left in lefts:
                yield feature, [row for row in rows if column[row] in left]

    def stops(self, rows, depth):
        counts, params = self.counts(rows), self.params
        return (
            depth == params.get("max_depth")
            or len(rows) < params.get("min_samples_split", 2)
            or max(counts) >= params.get("min_purity", 1) * sum(counts) * (1 - EPS)
        )

    def best(self, rows, depth):
        """The splits that tie for best; none if the node must be a leaf."""
        counts, params = self.counts(rows), self.params
        if self.stops(rows, depth):
            return []
        splits = [(feature, left, sorted(set(rows) - set(left))) for feature, left in self.candidates(rows)]
        splits = [split for split in splits if self.is_allowed(split[1:])]
        for criterion in [self.criterion] + ["gini"] * (self.criterion == "misclassification"):
            gains = [self.gain(split[1:], criterion) for split in splits]
            top = max(gains, default=0)
            least = params.get("min_impurity_decrease", 0) if criterion == self.criterion else 0
            if top * sum(counts) / sum(self.weight) < least - EPS:
                return []
            splits = [split for split, gain in zip(splits, gains, strict=True) if gain >= top - EPS]
        return splits


def branch_of(tree, node, value):
    """The routing rule of `Tree`'s docstring."""
    levels = tree.schema.columns[tree.feature[node]].levels
    span = range(tree.level_edges[node], tree.level_edges[node + 1])
    if span:
        return {levels[tree.level[i]]: tree.level_branch[i] for i in span}.get(value, tree.missing_branch[node])
    if value is None:
        return tree.missing_branch[node]
    return sum(value > tree.exact_cut(i) for i in range(tree.cut_edges[node], tree.cut_edges[node + 1]))


def check_tree(tree, problem):
    """Asserts that each node is what the brute-force search makes of its rows, and returns each row's leaf."""
    leaves, waiting = {}, [(0, problem.rows, 0)]
    while waiting:
        node, rows, depth = waiting.pop()
        counts = problem.counts(rows)
        assert tree.n_node_samples[node] == len(rows)
        assert math.isclose(tree.weighted_n_node_samples[node], sum(counts))
        assert math.isclose(tree.impurity[node], impurity(counts, problem.criterion), abs_tol=EPS)
        assert all(abs(p - count / sum(counts)) < EPS for p, count in zip(tree.proba[node], counts, strict=True))
        best = problem.best(rows, depth)
        assert tree.n_children[node] == (2 if best else 0)
        if not best:
            leaves |= dict.fromkeys(rows, node)
            continue
        feature, column = tree.feature[node], problem.columns[tree.feature[node]]
        groups = [[row for row in rows if branch_of(tree, node, column[row]) == branch] for branch in (0, 1)]
        assert feature == best[0][0]
        if any(isinstance(value, str) for value in column):
            assert (feature, *groups) in best
        else:
            assert (feature, *groups) == best[0]
        if all(column[row] is not None for row in rows):
            left, right = (sum(problem.counts(group)) for group in groups)
            assert tree.missing_branch[node] == (right >= left * (1 - EPS))
        waiting += [(child, group, depth + 1) for child, group in zip(tree.children(node), groups, strict=True)]
    return leaves
