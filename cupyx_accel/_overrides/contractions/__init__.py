"""The overrides of reductions that go by other names."""

from cupyx_accel._overrides.contractions import one_pass, products
from cupyx_accel._overrides.patches import Seams

SEAMS: Seams = {**products.SEAMS, **one_pass.SEAMS}
