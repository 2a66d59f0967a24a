"""The model that is meant where none is named. Nothing is imported, so `--help` can show it."""

MODEL_NAME = "glaucoma"
ALIAS = "champion"
CHAMPION = f"models:/{MODEL_NAME}@{ALIAS}"

BUILTIN = "builtin"  # the ready model, which is never meant unless it is named
