"""Finding copies of an image: fingerprints, a shortlist, then alignment of each candidate."""
