"""What folder and file names claim unasked: classes, splits, and which images are a patient's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonpath
from pathlib import Path
from statistics import median

from glaucolab.data.labels.columns import FEW
from glaucolab.data.labels.facts import Claim, Fact, FactTable, Weight
from glaucolab.data.labels.splits import split_part
from glaucolab.data.labels.vocabulary import Meaning, Vocabulary, as_side, split_side
from glaucolab.data.words import plain

_ACRIMA = re.compile(r"Im\d+(_g)?_ACRIMA", re.IGNORECASE)

Folders = tuple[str, ...]


class Layout:
    """The folders above each of a table's images, and the images' names."""

    def __init__(self, table: FactTable, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        top = len(table.folder.parts)
        self._above = {path: path.parts[top:-1] for path in table.files}
        # A folder that holds every image may be the set's title, such as Glaucoma/0 and Glaucoma/1.
        self._shared = len(Path(commonpath({path.parent for path in table.files})).parts) - top

    def claims(self) -> Iterator[Claim]:
        """The labels and the split."""
        yield self.class_folders(below=self._shared)
        names = {path: found for path in self._above if (found := _ACRIMA.match(path.stem))}
        labels = {path: "glaucoma" if name[1] else "normal" for path, name in names.items()}
        source, gap = "ACRIMA's file names, by their _g_", "not named as ACRIMA's files are"
        yield Claim(Fact.LABEL, source, Weight.GUESSED, labels, gap)
        parts = {names: list(filter(split_part, names)) for names in set(self._above.values())}
        splits = {path: parts[names][-1] for path, names in self._above.items() if parts[names]}
        yield Claim(Fact.SPLIT, "folders", Weight.PLAIN, splits)

    def class_folders(self, below: int = 0) -> Claim:
        """Labels from the folders, but not from the outermost `below` of them."""
        classes = {names: self._class_folder(names[below:]) for names in set(self._above.values())}
        named = set(filter(None, classes.values()))
        # Folders such as train/ or site_a/ hold class folders, so they are not unknown classes.
        neutral = {name for names, found in classes.items() if found for name in names}
        for names in classes if named else ():
            unknown = (n for n in names[below:] if n not in neutral and not split_part(n))
            classes[names] = classes[names] or next(unknown, None)
        labels = {path: name for path, names in self._above.items() if (name := classes[names])}
        is_plain = len(set(map(self._vocabulary.outright, named)) - {None}) > 1
        weight = Weight.PLAIN if is_plain else Weight.GUESSED
        return Claim(Fact.LABEL, "folders", weight, labels, "not in a class folder")

    def sided_names(self) -> dict[Path, tuple[str, str]]:
        """For each image whose name or folder tells its side: that, and the rest of its name."""
        found = {}
        for path, names in self._above.items():
            side, rest = split_side(path.stem)
            if side := side or next(filter(None, map(as_side, reversed(names))), None):
                found[path] = side, plain(rest)
        if all(rest for _, rest in found.values()) and len(set(found.values())) == len(found):
            return found
        # Names such as OD.jpg recur, so only their folders tell them apart.
        return {
            path: (side, "/".join([*self._own_folders(self._above[path]), rest]))
            for path, (side, rest) in found.items()
        }

    def patient_claims(self, photographs: Sequence[Path], scope: str) -> Iterator[Claim]:
        """Guesses at the patients and the eyes of those files that proved to be photographs."""
        sided, sides = self.sided_names(), defaultdict(set)
        sided = {path: sided[path] for path in photographs if path in sided}
        for side, rest in sided.values():
            sides[rest].add(side)
        paired = [path for path, (_, rest) in sided.items() if len(sides[rest]) == 2]
        # Where few names have a partner, the others may well differ in more than the patient.
        known = sided if len(paired) >= len(sided) / 2 else paired
        patients = {path: f"{scope} name {sided[path][1]}" for path in known}
        source = "names that differ only in a side (a guess)"
        yield Claim(Fact.PATIENT, source, Weight.GUESSED, patients)
        if paired or len(sided) > len(photographs) / 2:
            eyes = {path: side for path, (side, _) in sided.items()}
            yield Claim(Fact.EYE, "names", Weight.GUESSED, eyes)
        patients = {path: f"{scope} folder {n}" for path, n in self._small_folders(photographs)}
        source = "the small folders below the class folders (a guess)"
        yield Claim(Fact.PATIENT, source, Weight.GUESSED, patients)

    def _small_folders(self, photographs: Sequence[Path]) -> list[tuple[Path, str]]:
        """The outermost level, below the classes, whose folders mostly hold a few images."""
        inner = {}
        for names in set(self._above.values()):
            found = self._class_folder(names[self._shared :]) or self._class_folder(names)
            inner[names] = self._own_folders(names[names.index(found) + 1 :] if found else (), True)
        for depth in range(1, max(map(len, inner.values())) + 1):
            places = [(path, inner[self._above[path]]) for path in photographs]
            folders = [(path, "/".join(n[:depth])) for path, n in places if len(n) >= depth]
            sizes = Counter(name for _, name in folders).values()
            if len(sizes) > 2 and median(sizes) <= FEW:
                return folders
        return []

    def _own_folders(self, names: Folders, below_class: bool = False) -> list[str]:
        """The folders that name no class, part of a split or side."""
        class_folder = None if below_class else self._class_folder(names)
        return [
            plain(split_side(name)[1])
            for name in names
            if name != class_folder and not split_part(name) and not as_side(name)
        ]

    def _class_folder(self, names: Folders) -> str | None:
        """The innermost diagnosis, else the outermost 0 or 1: others may number patients."""
        meanings = {name: self._vocabulary.outright(name) for name in names}
        outright = [name for name in names if meanings[name]]
        ignored = [name for name in names if meanings[name] is Meaning.IGNORED]
        answers = [name for name in names if self._vocabulary.knows(name)]
        return next(iter(ignored or outright[::-1] or answers), None)
