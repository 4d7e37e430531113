"""The processes that do the server's heavy work, and the handles that talk to them."""

WORKER_MODULE = "proflens.worker.process"
