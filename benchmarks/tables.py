"""pusu on table rows, beside gradient boosting: UCI Adult, with each column's kind inferred."""

import pandas as pd
from public_data import DATA
from scoring import print_table, score
from sklearn.ensemble import HistGradientBoostingClassifier

import pusu

if __name__ == "__main__":
    train, test = (pd.read_csv(DATA / f"tables/adult/{split}.csv.xz") for split in ("train", "test"))
    labels, truth = train.pop("income"), test.pop("income")
    kinds = {
        name: pd.CategoricalDtype(train[name].unique()) for name in train.select_dtypes(exclude="number")
    }
    rows = []
    for title, model in {
        "pusu, `multinomial`": pusu.Classifier("multinomial"),
        "pusu": pusu.Classifier(),
        "scikit-learn's gradient boosting": HistGradientBoostingClassifier(random_state=0),
    }.items():
        probabilities = model.fit(train.astype(kinds), labels).predict_proba(test.astype(kinds))
        result = score(list(truth), list(model.classes_[probabilities.argmax(1)]), probabilities.max(1))
        rows.append([title, f"{result.accuracy:.1f}", f"{result.calibration_error:.1f}"])
    print_table(["adult", "accuracy, %", "calibration error"], rows)
