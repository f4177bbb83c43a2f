"""Sample images, installed as ``segment_samples``. CREDITS.md says whose they are."""
