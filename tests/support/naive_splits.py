"""The brute-force search, extended to multiway and interval splits, gain ratio and forced columns."""

import math

from support.brute_force import EPS, Problem, branch_of, impurity


class WiderProblem(Problem):
    """A split is (feature, the rows of each branch). `params` may also hold ID3's ``least_gain``."""

    def __init__(self, columns, y, weight, params):
        super().__init__(columns, y, weight, params)
        self.by_ratio = self.criterion == "gain_ratio"
        self.criterion = "entropy" if self.by_ratio else self.criterion

    def is_categorical(self, feature):
        return any(isinstance(value, str) for value in self.columns[feature])

    def share(self, rows):
        return sum(self.counts(rows)) / sum(self.weight)

    def halves(self, rows, feature):
        lefts = [set(left) for other, left in self.candidates(rows) if other == feature]
        pairs = [[[row for row in rows if (row in left) == side] for side in (True, False)] for left in lefts]
        return [pair for pair in pairs if self.is_allowed(pair)]

    def tied(self, splits, criterion):
        gains = [self.gain(groups, criterion) for _, groups in splits]
        return [split for split, gain in zip(splits, gains, strict=True) if gain >= max(gains) - EPS]

    def passes_mdl_test(self, left, right):
        """Fayyad and Irani (1993)."""
        counts = [self.counts(rows) for rows in (left + right, left, right)]
        k, k1, k2 = (sum(count > 0 for count in part) for part in counts)
        h, h1, h2 = (impurity(part, "entropy") for part in counts)
        n, delta = len(left + right), math.log2(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
        return self.gain([left, right], "entropy") > (math.log2(n - 1) + delta) / n

    def intervals(self, rows, feature):
        criterion, pieces = self.criterion.replace("misclassification", "gini"), [rows]
        while len(pieces) < self.params["max_intervals"]:
            cuts = []
            for place, piece in enumerate(pieces):
                best = self.tied([(place, pair) for pair in self.halves(piece, feature)], criterion)
                cuts += [cut for cut in best[:1] if len(pieces) == 1 or self.passes_mdl_test(*cut[1])]
            if not cuts:
                break
            gains = [self.gain(pair, criterion) * self.share(pieces[place]) / self.share(rows) for place, pair in cuts]
            place, pair = next(cut for cut, gain in zip(cuts, gains, strict=True) if gain >= max(gains) - EPS)
            pieces[place : place + 1] = pair
        return pieces

    def splits_of(self, rows, feature):
        column = self.columns[feature]
        if self.is_categorical(feature) and self.params.get("categorical_split") == "multiway":
            levels = sorted({column[row] for row in rows}, key=lambda level: (level is None, level))
            options = [[[row for row in rows if column[row] == level] for level in levels]]
        elif not self.is_categorical(feature) and self.params.get("max_intervals", 2) > 2:
            options = [self.intervals(rows, feature)]
        else:
            options = self.halves(rows, feature)
        return [(feature, groups) for groups in options if len(groups) > 1 and self.is_allowed(groups)]

    def first_of(self, splits):
        """The first column's splits. Tied subsets all stay, since their order depends on how they are searched."""
        own = [split for split in splits if split[0] == splits[0][0]]
        return own if own and self.is_categorical(own[0][0]) else own[:1]

    def best_by_ratio(self, by_column, least):
        by_column = [self.first_of(self.tied(splits, "entropy")) for splits in by_column]
        gains = [self.gain(splits[0][1], "entropy") for splits in by_column]
        least = max(least, sum(gains) / len(gains)) - EPS
        rated = [
            [(gain / impurity([self.share(group) for group in split[1]], "entropy"), split) for split in splits]
            for splits, gain in zip(by_column, gains, strict=True)
            if gain >= least
        ]
        lowest = [min(ratio for ratio, _ in options) for options in rated]
        return [
            split
            for place, options in enumerate(rated)
            for ratio, split in options
            if ratio >= max(lowest) - 1e-9 and all(ratio > earlier + 1e-9 for earlier in lowest[:place])
        ]

    def best(self, rows, depth):
        params = self.params
        if self.stops(rows, depth):
            return []
        by_column = [self.splits_of(rows, feature) for feature in range(len(self.columns))]
        forced = [by_column[feature] for feature in params.get("attribute_order", [])[depth : depth + 1]]
        by_column = [splits for splits in (forced if any(forced) else by_column) if splits]
        least = max(params.get("min_impurity_decrease", 0) / self.share(rows), params.get("least_gain", 0))
        if not by_column:
            return []
        if self.by_ratio:
            return self.best_by_ratio(by_column, least)
        splits = self.tied([split for splits in by_column for split in splits], self.criterion)
        if self.gain(splits[0][1], self.criterion) < least - EPS:
            return []
        return self.first_of(self.tied(splits, "gini") if self.criterion == "misclassification" else splits)


def check_wider_tree(tree, problem):
    """Asserts that each node is what the brute-force search makes of its rows, and returns each row's leaf."""
    leaves, waiting = {}, [(0, problem.rows, 0)]
    while waiting:
        node, rows, depth = waiting.pop()
        counts, best = problem.counts(rows), problem.best(rows, depth)
        assert tree.n_node_samples[node] == len(rows)
        assert all(abs(p - count / sum(counts)) < EPS for p, count in zip(tree.proba[node], counts, strict=True))
        assert bool(tree.n_children[node]) == bool(best)
        if not best:
            leaves |= dict.fromkeys(rows, node)
            continue
        column, branches = problem.columns[tree.feature[node]], range(tree.n_children[node])
        groups = [[row for row in rows if branch_of(tree, node, column[row]) == branch] for branch in branches]
        assert (tree.feature[node], groups) in best
        if all(column[row] is not None for row in rows):
            shares = [problem.share(group) for group in groups]
            assert tree.missing_branch[node] == max(b for b in branches if shares[b] >= max(shares) * (1 - EPS))
        waiting += [(child, group, depth + 1) for child, group in zip(tree.children(node), groups, strict=True)]
    return leaves
