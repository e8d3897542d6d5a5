"""One module a section. Each has a `run()` that measures once and yields rows and targets."""
