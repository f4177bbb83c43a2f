"""Mistakes that a user can mend. Each message is one line: the cause, then the fix."""


class SegmentError(ValueError):
    """The base of every error that is reported without a traceback."""


class SettingsError(SegmentError):
    """The call is wrong: a setting, or the model file that it names."""


class InputError(SegmentError):
    """One image, mask or strokes file cannot be used."""
