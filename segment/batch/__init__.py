"""Many files into one results folder: find them, pool them, resume, pass a bad one by."""
