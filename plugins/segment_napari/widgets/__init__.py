"""The panel and its parts. They show a `Session`, and pass what the user does on to it."""
