"""Before and after: saved figures, and how two sides differ. It works on reports alone."""
