"""The zones about the optic disc: rings, each cut into the four quadrants of the clinic."""

# Each ring's outer edge, in disc radii. The names say what lies there in a typical eye.
RINGS = {
    "cup": 0.35,
    "cup edge": 0.6,
    "inner rim": 0.8,
    "outer rim": 1.0,
    "margin": 1.25,
    "retina": 1.6,
}
# Clockwise from the right, in the picture of a left eye.
SECTORS = ("temporal", "inferior", "nasal", "superior")
ZONES = tuple(f"{sector} {ring}" for ring in RINGS for sector in SECTORS)
