"""The public signatures: they check their arguments and make a request."""
