"""The trainers. Only this package imports torch."""
