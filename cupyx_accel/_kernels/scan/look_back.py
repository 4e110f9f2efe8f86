"""The tree of look_back.cuh."""

from typing import NamedTuple

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.integers import power_of_two_from, round_up
from cupyx_accel._kernels.common.traits import KernelTraits
from cupyx_accel._kernels.scan.tuning import WIDE_STATE_BYTES

TICKET_BYTES = 128  # the size of `kTicketWords` in nodes.cuh


class Tree(NamedTuple):
    """The sizes of a tree. The default is no tree, for scans that never leave their tile."""

    radix_log2: int = 0
    zeroed_bytes: int = 0

    def describe(self, tiles: str) -> str:
        radix = 1 << self.radix_log2
        return f"{tiles}, joined by a tree of radix {radix}" if self.radix_log2 else tiles


def node_bytes(traits: KernelTraits) -> int:
    """Return the size of a node, in which each word of the state has a mark beside it.

    A levelled scan has a second tree, whose nodes hold half a state.
    """
    return (3 if traits.is_levelled else 2) * round_up(traits.state_bytes, 4)


def has_wide_state(traits: KernelTraits) -> bool:
    """Return whether joining states costs far more than a walk does."""
    return traits.state_bytes >= WIDE_STATE_BYTES and not traits.is_heavy


def plan_tree(traits: KernelTraits, columns: int, tiles: int, depth: int) -> Tree:
    """Return the tree for columns of `tiles` tiles, each with `depth` rows of threads."""
    most = tuning.MAX_NESTED_RADIX if traits.is_monotone else tuning.MAX_RADIX
    radix = min(max(power_of_two_from(depth), tuning.MIN_RADIX), most)
    return Tree(radix.bit_length() - 1, TICKET_BYTES + columns * (tiles - 1) * node_bytes(traits))
