"""Makes the ready model, and measures it. See docs/ready-model.md."""
