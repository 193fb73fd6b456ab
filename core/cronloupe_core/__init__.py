"""The model of a WordPress site that the window and the command line share."""

__version__ = "0.3.0"
