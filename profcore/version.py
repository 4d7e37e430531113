"""The one version of the library, the server and the extension."""

__version__ = "0.2.0"
