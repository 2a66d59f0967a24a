"""The labelled files of one or more folders, each with its name, facts and mask."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from glaucolab.data.files import printable
from glaucolab.data.folders import Folder, label_folder
from glaucolab.data.labelling import Facts
from glaucolab.data.source import DataSource
from glaucolab.data.words import Meaning

FOLDER = "folder"  # the column that says which of the data folders holds an image


@dataclass
class Entry:
    """A labelled file that is yet to be opened."""

    name: str
    path: Path
    facts: Facts
    masks: list[Path] | None  # those that fit it; None if it needs none

    def value(self, column: str) -> str:
        return self.facts.columns.get(column) or "unknown"


@dataclass
class Listing:
    name: str
    entries: list[Entry] = field(default_factory=list)  # sorted by name
    excluded: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def list_folders(folders: list[Folder], source: DataSource, others: list[Folder]) -> Listing:
    """List `folders`, without any of the `others` that lie inside them."""
    listing, several = Listing("+".join(folder.name for folder in folders)), len(folders) > 1
    for folder in folders:
        inside = [other.path for other in others if folder.path in other.path.parents]
        labelling, masks = label_folder(folder, source, without=inside)
        prefix = f"{folder.name}/" if several else ""
        names = {
            path: printable(prefix + path.relative_to(folder.path).as_posix()) for path in masks
        }
        listing.notes += [f"{folder.name}: {note}" if several else note for note in labelling.notes]
        listing.excluded |= {names[path]: reason for path, reason in labelling.excluded.items()}
        for path, facts in labelling.facts.items():
            if facts.meaning is Meaning.IGNORED:
                listing.excluded[names[path]] = "its label is under data.ignore"
            else:
                facts = replace(facts, columns={**facts.columns, FOLDER: folder.name})
                fitting = masks[path] if source.masks else None
                listing.entries.append(Entry(names[path], path, facts, fitting))
    listing.entries.sort(key=lambda entry: entry.name)
    return listing


def settle_masks(training: Listing, test: Listing) -> None:
    """No image borrows the mask of a namesake, and an outside test image may have none."""
    taken: set[Path] = set()
    for listing in (training, test):
        claims = Counter(mask for entry in listing.entries for mask in entry.masks or ())
        for entry in listing.entries:
            if entry.masks is not None:
                own = [mask for mask in entry.masks if claims[mask] == 1 and mask not in taken]
                entry.masks = own if own or listing is training else None
        taken = set(claims)
