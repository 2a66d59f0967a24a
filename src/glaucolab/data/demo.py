"""Generated eyes, for trying the tool and for tests. They show nobody and prove nothing."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import parallel_map
from glaucolab.imaging.anatomy.outlines import Outline

README = """\
# Demo images

glaucolab generated these {count} images (seed {seed}, {size} pixels, {view}). They show no real
eye, and a score on them says nothing about glaucoma.
"""


def demo_eye(seed: int, glaucoma: bool, size: int = 256, whole: bool = False) -> np.ndarray:
    """Draw an eye for trying things out. It is generated, and says nothing about real eyes.

    Parameters
    ----------
    seed
        Names the eye: the same seed gives the same picture.
    glaucoma
        Glaucoma enlarges the cup, most of all upwards and downwards, and fades the nerve fibres.
        Its severity overlaps between the classes, so that no method is perfect.
    size
        The width and the height in pixels.
    whole
        Draw a whole photograph with its round field, and not a crop around the optic disc.

    Returns
    -------
    RGB pixels: a uint8 array of shape (size, size, 3).

    Examples
    --------
    >>> demo_eye(0, glaucoma=True, size=64).shape
    (64, 64, 3)
    """
    return outlined_demo_eye(seed, glaucoma, size, whole)[0]


def outlined_demo_eye(
    seed: int, glaucoma: bool, size: int = 256, whole: bool = False
) -> tuple[np.ndarray, Outline]:
    """`demo_eye`, and the disc and the cup that were drawn in it."""
    rng = np.random.default_rng(seed)
    severity, side, radius, centre = anatomy(rng, glaucoma, size, whole)
    pixels = np.arange(size, dtype=np.float32)
    x, y = np.meshgrid(*((pixels - float(middle)) / radius for middle in centre), sparse=True)

    def patch(width: float, height: float, edge: float, shift: float = 0) -> np.ndarray:
        """A soft ellipse, measured in disc radii and shifted towards the macula."""
        distance = np.sqrt(((x - float(side * shift)) / width) ** 2 + (y / height) ** 2)
        return np.clip((1 - distance) / edge + 0.5, 0, 1)

    def curve(width: float, height: float, shift: float = 0) -> np.ndarray:
        """The edge of such a patch, in pixels."""
        angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
        return (
            centre + radius * np.c_[side * shift + width * np.cos(angles), height * np.sin(angles)]
        )

    cup = float(0.2 + 0.6 * severity)
    retina = rng.normal([178, 84, 44], [14, 9, 8])
    rgb = np.full((3, size, size), retina.astype(np.float32)[:, None, None])  # Planes are quicker.
    _paint(rgb, retina * 0.6, patch(1, 1, 2, shift=5))
    _paint(rgb, retina + 28, patch(1.12, 1.15, 0.3, shift=0.1) * rng.random())
    rim = rng.normal([232, 148, 88], 7)
    disc_height, cup_height = rng.uniform(1, 1.1), cup * (1 + 0.25 * cup)
    _paint(rgb, rim, patch(1, disc_height, 0.16))
    _paint(rgb, rng.normal([246, 208, 150], 7), patch(cup, cup_height, 0.35, 0.08))
    outline = Outline(curve(1, disc_height), curve(cup, min(cup_height, disc_height), 0.08))
    texture = 0.015 * _noise(rng, size, size // 10) + 0.04 * _noise(rng, size, 4)
    fibres = _noise(rng, size, size // 3)
    _paint(rgb, retina * [0.72, 0.42, 0.5], _vessels(rng, size, centre, radius, side))

    from_middle = np.hypot(*np.meshgrid(*[pixels * 2 / size - 1] * 2, sparse=True))
    light = rng.uniform(0.82, 1) - rng.uniform(0.05, 0.25) * from_middle**2
    light += texture + 0.008 * rng.standard_normal((size, size), np.float32)
    light += (rng.uniform(0.003, 0.015) + 0.012 * (1 - float(severity))) * fibres
    if whole:
        light *= np.clip((0.96 - from_middle) * size / 2, 0, 1)
    return cv2.merge(list(np.clip(rgb * light, 0, 255).astype(np.uint8))), outline


def anatomy(
    rng: np.random.Generator, glaucoma: bool, size: int, whole: bool
) -> tuple[float, int, float, np.ndarray]:
    """An eye's first draws: its severity, the macula's side, and the disc's radius and centre."""
    severity = np.clip(rng.normal(0.7 if glaucoma else 0.3, 0.13), 0, 1)
    side = rng.choice([-1, 1])
    radius = size * (rng.uniform(0.075, 0.09) if whole else rng.uniform(0.25, 0.3))
    centre = size * (0.5 + rng.uniform(-0.04, 0.04, 2) - [0.2 * side * whole, 0])
    return severity, side, radius, centre


def write_demo(
    folder: Path, count: int, seed: int = 0, size: int = 256, whole: bool = False
) -> Path:
    """Fill a folder with class folders of generated eyes, unless it holds them already.

    Parameters
    ----------
    folder
        A `pathlib.Path`. A folder that holds other files is refused.
    count
        The number of images.
    seed
        Another seed gives other eyes.
    size, whole
        As for `demo_eye`.

    Returns
    -------
    The folder, which `data.path` takes.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as scratch:
    ...     folder = write_demo(Path(scratch, "photos"), 4, size=64)
    ...     sorted(path.name for path in folder.iterdir())
    ['README.md', 'glaucoma', 'normal']
    """
    view = "whole photographs" if whole else "disc crops"
    readme = README.format(count=count, seed=seed, size=size, view=view)
    if not _holds(folder, readme, count):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".demo-", dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            _write_eyes(draft, count, seed, size, whole)
            (draft / "README.md").write_text(readme)
            try:
                draft.rename(folder)
            except OSError as error:
                if not _holds(folder, readme, count):  # Another process may have been faster.
                    raise UserError(
                        f"{folder} holds other files than these demo images. Move or delete it."
                    ) from error
    return folder


def _holds(folder: Path, readme: str, count: int) -> bool:
    note = folder / "README.md"
    is_ours = note.is_file() and note.read_bytes().splitlines() == readme.encode().splitlines()
    return is_ours and len(list(folder.glob("*/demo_*.jpg"))) == count


def _write_eyes(folder: Path, count: int, seed: int, size: int, whole: bool) -> None:
    labels = np.random.default_rng(seed).permutation(count) % 2
    for name in ("normal", "glaucoma"):
        (folder / name).mkdir(parents=True)

    def write(index: int) -> None:
        rgb = demo_eye(seed << 32 | index, bool(labels[index]), size, whole)
        jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
        path = folder / ("glaucoma" if labels[index] else "normal") / f"demo_{index:03}.jpg"
        # Texture changes a JPEG's length, which would give the label away.
        path.write_bytes(_padded(jpeg, size * size // 2 + 1024))

    parallel_map(write, range(count), "Drawing demo eyes")


def _padded(jpeg: bytes, length: int) -> bytes:
    """The same JPEG, lengthened by blank comments after its 20-byte header."""
    filler = np.zeros(max(0, length - len(jpeg)), np.uint8)
    comments = [
        b"\xff\xfe" + (len(blank) + 2).to_bytes(2) + blank.tobytes()
        for blank in np.array_split(filler, length // 65_000 + 1)
    ]
    return b"".join([jpeg[:20], *comments, jpeg[20:]])


def _paint(rgb: np.ndarray, colour: np.ndarray, opacity: np.ndarray) -> None:
    for plane, value in zip(rgb, colour.tolist(), strict=True):
        plane += opacity * (value - plane)


def _noise(rng: np.random.Generator, size: int, cells: int) -> np.ndarray:
    coarse = rng.standard_normal((max(cells, 2),) * 2, np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def _vessels(
    rng: np.random.Generator, size: int, centre: np.ndarray, radius: float, side: int
) -> np.ndarray:
    """The opacity of a branching tree that leaves the disc and arches around the macula."""
    canvas = np.zeros((2 * size, 2 * size), np.uint8)  # doubled, for widths below a pixel
    step = 0.08 * max(radius, size / 7)
    root = complex(*centre) - 0.15 * side * radius
    headings = np.array([1.2, 1.55, 2.3, -1.2, -1.55, -2.3]) + rng.normal(0, 0.22, 6)
    branches = [
        (root + 0.08 * radius * complex(*rng.normal(size=2)), heading, rng.uniform(0.07, 0.13))
        for heading in headings
    ]
    while branches:
        start, heading, width = branches.pop()
        steps = rng.integers(5, 10) * (1 if radius > size / 7 else 2)
        turns = rng.normal(0, 0.14, steps) - 0.035 * np.sin(heading) * (abs(heading) < 1.9)
        angles = heading + turns.cumsum()
        moves = np.concatenate([[0], side * np.cos(angles) + 1j * np.sin(angles)])
        path = start + step * moves.cumsum()
        points = (32 * path.view(float)).astype(np.int32).reshape(-1, 2)
        thickness = max(1, round(2 * width * radius))
        cv2.polylines(canvas, [points], False, min(230, 90 + 1300 * width), thickness, shift=4)
        if width > 0.035 and 0 < path[-1].real < size and 0 < path[-1].imag < size:
            fork = (-1, 1)[rng.integers(2)] * rng.uniform(0.5, 1.1)
            branches.append((path[-1], angles[-1] - 0.2 * fork, 0.85 * width))
            branches.append((path[-1], angles[-1] + fork, rng.uniform(0.3, 0.6) * width))
    opacity = cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(opacity / 255, (0, 0), max(0.5, radius / 70))
