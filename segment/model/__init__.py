"""What is saved and applied."""
