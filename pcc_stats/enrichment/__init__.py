"""The biology behind a signature: gene sets, published signatures, receptors and the literature."""
