"""The public signatures: each binds its arguments to a key, from which a request is made."""
