"""Exchanges tensors with other libraries through DLPack, and imports none of them."""
