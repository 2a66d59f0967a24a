import pytest

from glaucolab.errors import UserError


@pytest.mark.parametrize(
    ("case", "normal"),
    [
        ("Glaucoma", "Normal"),
        ("Glaucoma_Positive", "Glaucoma_Negative"),
        ("glaucoma", "healthy"),
        ("glaucoma", "non_glaucoma"),
        ("RG", "NRG"),
        ("1", "0"),
        ("train/glaucoma", "site b/test/normal/left"),
        ("Glaucoma/1", "Glaucoma/0"),
        ("Glaucoma/Glaucoma", "Glaucoma/Normal"),
        ("glaucoma/0", "normal/1"),
        ("1/0", "0/1"),
    ],
)
def test_class_folders(put, labels, case, normal):
    put(f"{case}/a.jpg", f"{normal}/a.jpg")
    assert labels() == {f"{case}/a.jpg": 1, f"{normal}/a.jpg": 0}


def test_an_unknown_folder_is_never_guessed(put, load, labels):
    put("train/glaucoma/a.jpg", "train/suspect/b.jpg")
    with pytest.raises(UserError, match=r'b.jpg: "suspect" is not a known label.*data.ignore'):
        load()
    assert labels(negative="suspect")["train/suspect/b.jpg"] == 0
    assert list(load(ignore="Suspect").excluded) == ["train/suspect/b.jpg"]


def test_an_image_outside_the_class_folders_is_named(put, load):
    put("glaucoma/a.jpg", "normal/b.jpg", "logo.png")
    assert load().excluded == {"logo.png": "not in a class folder"}


@pytest.mark.parametrize("folder", ["", "Images/", "Glaucoma/Images/"])
def test_acrima_names(put, labels, folder):
    put(f"{folder}Im001_ACRIMA.jpg", f"{folder}Im310_g_ACRIMA.JPG")
    assert list(labels().values()) == [0, 1]


def test_other_names_are_no_labels(tmp_path, put, load):
    put("Images/a_g_1.jpg", "Images/b.jpg")
    put("Labels.csv", content="image,label\nb,0")
    with pytest.raises(UserError, match=r"no label sheet.*data.labels=.*Labels\.csv"):
        load(path=tmp_path / "Images")
