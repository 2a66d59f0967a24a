"""Labels from where images lie: class folders, or ACRIMA's file names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonpath
from pathlib import Path

from glaucolab.data.labelling import Facts, Labelling, unknown_labels
from glaucolab.data.splits import split_folder
from glaucolab.data.words import Meaning, Vocabulary, some

_ACRIMA = re.compile(r"Im\d+(_g)?_ACRIMA", re.IGNORECASE)


def label_by_layout(folder: Path, files: list[Path], vocabulary: Vocabulary) -> Labelling:
    """The facts of each file that its place or name labels. There are none if neither does."""
    above = {path: path.relative_to(folder).parts[:-1] for path in files}
    # A folder that holds every image may be the set's title, such as Glaucoma/0 and Glaucoma/1.
    shared = len(Path(commonpath([path.parent for path in files])).relative_to(folder).parts)
    return (
        _by_folders(folder, {path: names[shared:] for path, names in above.items()}, vocabulary)
        or _by_acrima_names(files)
        or _by_folders(folder, above, vocabulary)
        or Labelling()
    )


def _by_folders(
    folder: Path, above: dict[Path, tuple[str, ...]], vocabulary: Vocabulary
) -> Labelling | None:
    classes = {names: _class_folder(names, vocabulary) for names in set(above.values())}
    if not any(classes.values()):
        return None
    # Folders such as train/ or site_a/ hold class folders, so they are not unknown classes.
    neutral = {name for names, found in classes.items() if found for name in names}
    result, unknown = (
        Labelling(notes=[_understood(classes.values(), vocabulary)]),
        defaultdict(list),
    )
    for path, names in above.items():
        if name := classes[names]:
            result.facts[path] = Facts(vocabulary.meaning(name))
        elif others := [n for n in names if n not in neutral and not split_folder([n])]:
            unknown[others[0]].append(f"{folder.name}/{path.relative_to(folder).as_posix()}")
        else:
            result.excluded[path] = "not in a class folder"
    if unknown:
        raise unknown_labels(unknown, "Rename the folder")
    return result


def _understood(classes: Iterable[str | None], vocabulary: Vocabulary) -> str:
    names = sorted(set(filter(None, classes)))
    parts = [
        f"{meaning.name.lower()} = {some(found)}"
        for meaning in Meaning
        if (found := [f"{name}/" for name in names if vocabulary.meaning(name) is meaning])
    ]
    return f"Labels from folders: {'; '.join(parts)}."


def _class_folder(names: Sequence[str], vocabulary: Vocabulary) -> str | None:
    """The innermost diagnosis, else the outermost 0, 1, yes or no: others may number patients."""
    outright = [name for name in names if vocabulary.outright(name)]
    ignored = [name for name in outright if vocabulary.outright(name) is Meaning.IGNORED]
    answers = [name for name in names if vocabulary.meaning(name)]
    return next(iter(ignored or outright[::-1] or answers), None)


def _by_acrima_names(files: list[Path]) -> Labelling | None:
    result = Labelling(notes=["Labels from ACRIMA's file names: _g_ marks glaucoma."])
    for path in files:
        if name := _ACRIMA.match(path.stem):
            result.facts[path] = Facts(Meaning.GLAUCOMA if name[1] else Meaning.NORMAL)
        else:
            result.excluded[path] = "not named as ACRIMA's files are"
    return result if result.facts else None
