"""C4.5's pruning: collapsing, then error-based pruning with subtree raising.

From the leaves up, each node has three estimates of its errors on new data: as a leaf, as it is, and with its
heaviest child raised into its place. The smallest wins, with a bias to the smaller tree. A raised subtree gets all
of the node's cases, and is pruned again.
"""

import math
from statistics import NormalDist

import numpy as np

from arraytree.backend.spaces import HostArray
from arraytree.prune.editable import Node, linked, unlinked
from arraytree.prune.flow import Flow, Group, joined
from arraytree.search.c45 import EQUAL
from arraytree.tree.nodes import Tree

NO_BETTER = 1e-3  # training errors that a subtree must save, or it collapses
BIAS = 0.1  # estimated errors by which a larger tree must win
FEW_CASES = 48  # are quicker to walk one by one


def collapsed(tree: Tree) -> list[Node]:
    """The tree's nodes, without the subtrees that get no more training cases right than their top alone."""
    own = ((1 - np.maximum.reduceat(tree.share, tree.share_edges[:-1])) * tree.weighted_n_node_samples).tolist()
    below, parent = np.where(tree.n_children == 0, own, 0.0).tolist(), tree.parent.tolist()
    for node in range(tree.node_count - 1, 0, -1):
        below[parent[node]] += below[node]
    return linked(tree, [subtree >= top * (1 - 1e-12) - NO_BETTER for subtree, top in zip(below, own, strict=True)])


def error_pruned(tree: Tree, confidence: float | None, raising: tuple[Flow, Group] | None) -> Tree:
    """The tree, collapsed and then pruned if there is a `confidence`. Raising needs the training cases."""
    nodes = collapsed(tree)
    if confidence is not None and raising is not None:
        Pruner(confidence).prune_and_raise(nodes[0], *raising)
    elif confidence is not None:
        pruner = Pruner(confidence)
        for node in reversed(nodes):
            pruner.decide(node, math.inf)
    return unlinked(nodes[0], tree, "entropy")


class Pruner:
    def __init__(self, confidence: float) -> None:
        self._log_confidence, self._z = math.log(confidence), -NormalDist().inv_cdf(confidence)

    def estimate(self, counts: HostArray) -> float:
        """The errors to expect of a leaf: its weight times an upper confidence bound on its error rate."""
        weights = counts.tolist()
        n = sum(weights)
        if n < EQUAL:
            return 0.0
        errors = n - max(weights)
        if errors >= 1:
            return errors + self._extra(n, errors)
        flawless = -n * math.expm1(self._log_confidence / n)
        return errors + flawless + errors * (self._extra(n, 1.0) - flawless)

    def _extra(self, n: float, errors: float) -> float:
        """Beyond the errors seen, by Wilson's bound with a continuity correction."""
        if errors + 0.5 >= n:
            return max(n - errors, 0.0)
        z, rate = self._z, (errors + 0.5) / n
        bound = (rate + z * z / (2 * n) + z * math.sqrt((rate * (1 - rate) + z * z / (4 * n)) / n)) / (1 + z * z / n)
        return n * bound - errors

    def decide(self, node: Node, raised: float) -> bool:
        """Make a node whose children are pruned a leaf, or keep it. Returns True if raising a child beats both."""
        leaf = self.estimate(node.counts)
        subtree = sum(child.error for child in node.children.values()) if node.children else leaf
        if leaf <= min(subtree, raised) + BIAS + EQUAL:
            node.children, node.error, node.shares = {}, leaf, False
            return False
        node.error = subtree
        node.shares |= any(child.shares for child in node.children.values())
        return raised <= subtree + BIAS + EQUAL

    def prune_and_raise(self, root: Node, flow: Flow, cases: Group) -> None:
        # A node is on the stack once to hand its cases down, and again, with their parts, to be decided.
        stack: list[tuple[Node, Group, dict[int, Group] | None]] = [(root, cases, None)]
        while stack:
            node, group, parts = stack.pop()
            if parts is None:
                node.counts, node.size = flow.counts(group), len(group.row)
                if not node.children:
                    self.decide(node, math.inf)
                    continue
                parts, node.shares = flow.split(node, group)
                # After raising, a level that had no branch may get cases.
                node.children = {key: node.children.get(key) or Node(node.counts, 0) for key in parts}
                stack.append((node, group, parts))
                stack += [(node.children[key], part, None) for key, part in parts.items()]
                continue
            weights = {key: child.counts.sum() for key, child in node.children.items()}
            most = max(weights.values())
            heaviest = max(key for key, weight in weights.items() if weight >= most - EQUAL)
            child = node.children[heaviest]
            if not child.children:
                raised = self.estimate(node.counts)
            elif child.shares:  # more cases change the shares of those that it has, so all go down afresh
                raised = self._errors_with(child, group, flow, False)
            else:
                raised = self._errors_with(child, joined([parts[key] for key in parts if key != heaviest]), flow, True)
            if self.decide(node, raised):
                node.source, node.children = child.source, child.children
                stack.append((node, group, None))

    def _errors_with(self, top: Node, group: Group, flow: Flow, beside_own: bool) -> float:
        """A subtree's estimate if it had these cases, in place of its own or `beside_own`."""
        error = top.error if beside_own else 0.0
        stack: list[tuple[Node | None, Group]] = [(top, group)]
        while stack:
            node, group = stack.pop()
            if node is None:  # a level without a branch would get a leaf
                error += self.estimate(flow.counts(group))
                continue
            added = {node: flow.counts(group)} if not node.children else None
            if added is None and len(group.row) <= FEW_CASES:
                added = flow.leaves(node, group)
            if added is None:
                stack += [
                    (node.children.get(key), part) for key, part in flow.split(node, group, beside_own)[0].items()
                ]
                continue
            for leaf, counts in added.items():
                error += self.estimate(counts + leaf.counts) - leaf.error if beside_own else self.estimate(counts)
        return error
