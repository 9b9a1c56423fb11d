"""Continual learning from a site's unlabelled footage."""
