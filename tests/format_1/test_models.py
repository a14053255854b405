"""A model that the first release saved means the same for ever."""

import pytest
import released

import pusu


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return released.unpack(tmp_path_factory.mktemp("format-1"))


def opened(path, saved_again, tmp_path):
    model = pusu.load(path)
    if not saved_again:
        return model
    model.save(tmp_path / "again.pusu")
    return pusu.load(tmp_path / "again.pusu")


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", released.expected()["models"])
def test_a_model_gives_the_same_probabilities(files, name, saved_again, tmp_path):
    expected = released.expected()["models"][name]
    items = [pusu.Document(item) if name == "documents" else item for item in expected["items"]]
    model = opened(files / f"{name}.pusu", saved_again, tmp_path)
    assert model.classes_.tolist() == expected["labels"]
    for got, probabilities in zip(model.predict_proba(items), expected["probabilities"], strict=True):
        assert got == pytest.approx(probabilities, abs=1e-5)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["auto", "plain"])
def test_a_model_finds_the_same_features_in_a_text(files, name, saved_again, tmp_path):
    texts, features = zip(*released.expected()["features"][name], strict=True)
    model = opened(files / f"cases-{name}.pusu", saved_again, tmp_path)
    names = model.get_feature_names_out()
    assert [sorted(names[vector > 0].tolist()) for vector in model.transform(list(texts))] == list(features)
