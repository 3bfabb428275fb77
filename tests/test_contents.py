"""Free text and images, without the neural extra."""

import gzip
import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

import llpbench
from llpbench.datasets.source import Source, load
from llpbench.datasets.views import with_views
from llpbench.features.images import Pixels
from llpbench.features.words import Words, is_prose
from llpbench.io.readers import read_table

FIT = ["--bag", "bag", "--proportions", "p.csv", "--out", "m", "--method", "MM"]


def notes(words=30, rows=1200):
    random = np.random.default_rng(0)
    bags = np.arange(rows) // 20
    y = random.random(rows) < random.random(bags[-1] + 1)[bags]
    filler = [f"w{chr(97 + j % 26)}{chr(97 + j // 26)}" for j in range(words)]
    texts = [" ".join([*random.choice(filler, 5), "Wheeze" if ill else "fine"]) for ill in y]
    table = pd.DataFrame({"bag": bags, "age": random.random(rows), "note": texts})
    return table, pd.Series(y, name="proportion").groupby(table.bag).mean(), y


def test_words_are_scikit_learns_tf_idf():
    texts = notes()[0].note.drop_duplicates()
    theirs = TfidfVectorizer(sublinear_tf=True).fit(texts)
    words = Words.fit(texts)
    order = [theirs.vocabulary_[word] for word in words.vocabulary]
    assert_allclose(words(texts), theirs.transform(texts).toarray()[:, order], atol=1e-6)


@pytest.mark.parametrize("words", [30, 300])
def test_text_is_a_feature_and_the_model_holds_no_rare_word(words):
    table, shares, y = notes(words)
    table.loc[:7, "note"] += " Zebedee"
    table.loc[100:120, "note"] = "one text many times, by Zebedee"
    table.loc[:50, "note"] += " call 0161496"
    model, trust = llpbench.fit_table(table, "bag", shares.reset_index(), method="PropMatch")
    assert roc_auc_score(y, model.predict_proba(table)[:, 1]) > 0.97
    assert trust.drivers[0][0] == "note"
    llpbench.save(model, "m")
    held = zipfile.ZipFile("m").read("model.json").decode()
    assert ("wheeze" in held, "zebedee" in held.lower(), "0161496" in held) == (True, False, False)
    with pytest.raises(llpbench.InputError, match="hardly a word from the fit"):
        llpbench.load("m").predict(table.assign(note="ganz andere Sprache 0161496"))


def test_auto_and_experiments_read_text_too(config):
    table, shares, y = notes()
    model = llpbench.AutoLLP(boost=False).fit(table[["age", "note"]], table.bag, shares)
    assert model.score(table, y) > 0.97
    table.drop(columns="bag").assign(y=y).to_csv("d.csv", index=False)
    run = llpbench.run(config(datasets={"name": "d", "path": "d.csv"}, keep="models"), debug=True)
    assert run.table().MM.item() > 0.97
    model = run.model(fold=0)
    assert model.estimator.score(model.encoder.transform(run.data("d")), y) > 0.97


def test_a_file_may_be_one_column_of_sentences():
    texts = [
        " ".join(["so; it", *["goes"] * (j % 5)]) if j % 3 == 0 else "a b" + " c" * j
        for j in range(30)
    ]
    for own in texts, ["all as long as this", "so they could be fields"] * 9:
        pd.DataFrame({"text": own}).to_csv("one.csv", index=False)
        assert read_table(Path("one.csv")).text.tolist() == own


@pytest.mark.parametrize(
    ("cell", "prose"),
    [
        ("Ann Marie Lee {}", False),
        ("3f2a-{}-ab-cd-ef", False),
        ("paid on time {}", True),
        ("今天很好{}", True),
    ],
)
def test_names_and_ids_are_not_prose(cell, prose):
    assert is_prose(pd.Series([cell.format(j) for j in range(50)])) == prose
    assert not is_prose(pd.Series(["a level of many words", "and one more such"] * 25))


def write_pictures(images, names):
    for pixels, name in zip(images, names, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)


def write_idx(name, array):
    head = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    Path(name).write_bytes(gzip.compress(head + array.astype("u1").tobytes()))


def test_every_format_gives_the_same_images_and_classes(stripes):
    images, _, _, y = (part[:8] for part in stripes())
    images, y = images[y.argsort(kind="stable")], np.sort(y)
    write_pictures(images, [f"d/{k}/{j}.PNG" for j, k in enumerate(y)])
    Path("d/README.txt").write_text("")
    with tarfile.open("d.tar.gz", "w:gz") as archive:
        archive.add("d", "top")
        archive.addfile(tarfile.TarInfo("top/0/._1.png"), io.BytesIO())
    shutil.make_archive("d", "zip", "d")
    np.savez("d.npz", x_train=images[:, None] / 255, y_train=y[:, None], x_test=images)
    write_idx("train-images-idx3-ubyte.gz", images)
    write_idx("train-labels-idx1-ubyte.gz", y)
    for path in "d", "d.tar.gz", "d.zip", "d.npz/train", "train-images-idx3-ubyte.gz":
        source = Source(name="d", path=path, images="pixels")
        dataset = with_views(load(source), source, [])
        assert_array_equal(dataset.features, images.reshape(8, -1))
        assert_array_equal(dataset.labels, y)
    assert [*read_table(Path("train-images-idx3-ubyte.gz"))] == ["image"]  # `fit` gets no label
    with pytest.raises(llpbench.InputError, match="npz/train"):
        read_table(Path("d.npz"))

    hog = with_views(load(source := Source(name="d", path="d")), source, []).features
    assert hog.shape == (8, 324)
    assert ((np.corrcoef(hog) > 0.6) == (y[:, None] == y)).all()


def test_modes_and_orientation_do_not_change_an_image(stripes):
    grey = stripes()[0][0]
    plain, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    plain.convert("RGBA").save("1.png")
    Image.fromarray(grey.astype("u2") * 257).save("2.png")
    plain.rotate(90).save("3.png", exif=turned)
    plain.convert("P").save("4.gif")
    cells = read_table(Path()).image
    assert_array_equal(Pixels.fit(cells, 64)(cells), [grey.ravel()] * 4)


def test_fit_and_predict_take_images_in_any_arrangement(stripes, cli):
    images, bags, p, y = stripes()
    pd.DataFrame({"bag": range(20), "proportion": p}).to_csv("p.csv", index=False)
    names = [f"{bag}/{j:03}.png" for j, bag in enumerate(bags)]
    write_pictures(images, [f"photos/{name}" for name in names])
    rows = pd.DataFrame({"photo": [f"img/{name}" for name in names], "bag": bags}).iloc[::-1]
    rows.to_csv("rows.csv", index=False)
    np.savez("all.npz", images[::-1])

    def predicted(*arguments):
        status, out, err = cli("predict", "m", *arguments)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out))

    assert cli("fit", "rows.csv", "--images", "photos", *FIT)[0] == 0
    by_name = predicted("rows.csv", "--images", "photos")
    assert (by_name.photo.tolist(), by_name.prediction.tolist()) == ([*rows.photo], [*y[::-1]])
    assert_allclose(predicted("all.npz").probability, by_name.probability)
    assert predicted("photos").set_index("file").prediction[names].tolist() == [*y]

    Path("p.csv").write_text(Path("p.csv").read_text().replace("bag", "folder"))
    assert cli("fit", "photos", *FIT[2:], "--bag", "folder")[0] == 0
    assert_allclose(
        predicted("rows.csv", "--images", "all.npz").probability, by_name.probability, atol=1e-4
    )

    np.savez("inverted.npz", 255 - images // 8)
    assert "unlike the images of the fit" in cli("predict", "m", "inverted.npz")[2]
    assert len(predicted(f"photos/{names[0]}")) == 1

    rows[1:].to_csv("rows.csv", index=False)
    assert "paired by their order" in cli("predict", "m", "rows.csv", "--images", "all.npz")[2]
    Path("photos", names[5]).write_bytes(b"broken")
    assert f"Cannot read the image photos/{names[5]}" in cli("predict", "m", "photos")[2]
    Path("photos", names[5]).unlink()
    assert "names no one image" in cli("predict", "m", "rows.csv", "--images", "photos")[2]


def test_without_the_extra_a_user_is_told_how_to_get_it(blobs, config, monkeypatch):
    monkeypatch.setattr("llpbench.extras.find_spec", lambda _: None)
    for call in lambda: llpbench.NeuralLLP().fit(*blobs()[:3]), lambda: llpbench.embed(["a"]):
        with pytest.raises(llpbench.InputError, match=r"pip install '\.\[neural\]'"):
            call()
    results = llpbench.run(config(methods=["MM", "count"]), debug=True).results
    assert results.groupby("method").status.first().to_dict() == {"MM": "ok", "count": "skipped"}


@pytest.mark.parametrize("cause_is_number", [True, False])
def test_the_driver_is_found_among_many_columns_of_the_other_kind(cause_is_number):
    random = np.random.default_rng(0)
    cells, y = random.integers(4, size=(1200, 55)), random.random(1200) < 0.5
    table = pd.DataFrame(np.array([*"abcd"])[cells] if cause_is_number else cells).add_prefix("n")
    table["cause"] = y + random.random(1200) / 2 if cause_is_number else np.where(y, "u", "v")
    table["bag"] = np.arange(1200) // 4
    shares = pd.Series(y, name="proportion").groupby(table.bag).mean().reset_index()
    assert llpbench.fit_table(table, "bag", shares, method="MM")[1].drivers[0][0] == "cause"
