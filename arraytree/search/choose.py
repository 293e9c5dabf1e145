"""The choice among columns: the largest gain, and among ties the first column."""

from arraytree.backend.primitives import nonzero, scatter_max
from arraytree.backend.spaces import Array
from arraytree.kernels.layout import NO_CUT, NO_GAIN, Block, Criterion, Level
from arraytree.lists.memory import Lists
from arraytree.search.splits import Offer, Splits
from arraytree.search.subsets import offer_subsets
from arraytree.search.thresholds import offer_thresholds

# Gains within TIE * sqrt(best * impurity) + TIE**2 * impurity of the best are tied with it. That is the shape of
# their rounding error, and over a thousand times its size.
TIE = 1e-12
MARGIN = 4 * TIE  # times the impurity, which no gain exceeds


def best_splits(lists: Lists, level: Level, min_gain: Array | None) -> Splits:
    """Each open node's best two-way split, unless it gains less than the node's `min_gain`."""
    xp = level.cases.space.xp
    offers, best = _search(lists, level)
    worthwhile = best >= 0 if min_gain is None else (best >= 0) & (best >= min_gain - level.margin)
    if level.criterion == Criterion.MISCLASSIFICATION:
        # The error is flat almost everywhere. Gini decides among its ties, or the tree would become a chain.
        level = level._replace(criterion=Criterion.GINI, min_error_gain=best - level.margin)
        offers, best = _search(lists, level)
    tolerance = TIE * xp.sqrt(xp.abs(best) * level.impurity) + TIE**2 * level.impurity
    return _accept_first(offers, xp.where(worthwhile, best - tolerance, xp.inf), level)


def _search(lists: Lists, level: Level) -> tuple[list[Offer], Array]:
    space = level.cases.space
    bar = space.zeros(level.size.shape[0], space.xp.float64)

    def search(block: Block) -> Offer:
        return (offer_subsets if block.categorical else offer_thresholds)(block, level, bar, lists)

    offers, best = lists.map(search), space.full(level.size.shape[0], NO_GAIN, space.xp.float64)
    for offer in offers:
        best = scatter_max(best, offer.block.node, offer.gain, space)
    return offers, best


def _accept_first(offers: list[Offer], floor: Array, level: Level) -> Splits:
    space = level.cases.space
    splits, first = Splits(level.cases), space.full(level.size.shape[0], -NO_CUT)  # negated, to take a maximum
    finalists = []
    for offer in offers:
        segments = nonzero(offer.gain >= floor[offer.block.node], space)
        if segments.shape[0]:
            node, feature = offer.block.node[segments], -offer.block.feature[segments]
            first = scatter_max(first, node, feature, space)
            finalists.append((offer, segments, node, feature))
    for offer, segments, node, feature in finalists:
        winners = segments[first[node] == feature]
        if winners.shape[0]:
            offer.accept(winners, floor, splits)
    return splits
