"""Hashes objects by their content, for the keys by which results are reused."""

from joblib.hashing import NumpyHasher

from pipeline.core.fingerprinted import Fingerprinted


class KeyHasher(NumpyHasher):
    """This is `joblib.hash`, but an array that brings its own digest is not read."""

    def save(self, value: object) -> None:
        """Add an object to the hash."""
        super().save(value.digest if isinstance(value, Fingerprinted) else value)
