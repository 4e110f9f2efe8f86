"""Boolean masks: the elements that they choose, their indices, and stores through them."""
