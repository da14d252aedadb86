"""A second coverage audit, written from the user docs alone and without sight of the first."""
