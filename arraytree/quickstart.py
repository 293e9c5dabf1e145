"""``python -m arraytree.quickstart``: fit a tree to real data, print it, and score it on rows that it has not seen."""

from sklearn.datasets import load_breast_cancer

import arraytree as at


def main() -> None:
    data = load_breast_cancer()
    X, y = data.data, data.target_names[data.target]
    held_out = [row % 4 == 0 for row in range(len(y))]
    training = [not is_held for is_held in held_out]

    model = at.DecisionTreeClassifier(max_depth=3, min_samples_leaf=5).fit(X[training], y[training])
    print(f"A tree for the Wisconsin breast cancer data, fitted on {sum(training)} rows\n")
    print(at.export_text(model, feature_names=data.feature_names))

    true, predicted = y[held_out], model.predict(X[held_out])
    print(f"\nThe {len(true)} held-out rows\n")
    print(at.metrics.ConfusionMatrix.from_predictions(true, predicted))

    print("\nScores on them, with malignant as the positive class\n")
    print(f"accuracy   {at.metrics.accuracy_score(true, predicted):.3f}")
    print(f"precision  {at.metrics.precision_score(true, predicted, pos_label='malignant'):.3f}")
    print(f"recall     {at.metrics.recall_score(true, predicted, pos_label='malignant'):.3f}")
    print(f"F1         {at.metrics.f1_score(true, predicted, pos_label='malignant'):.3f}")


if __name__ == "__main__":
    main()
